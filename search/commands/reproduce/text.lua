-- The outcome of reproduce, for people.
local all = require("search.benchmarks.catalog")
local subjects = require("search.engine.subjects")
local tables = require("support.tables")
local text = require("support.text")

local WORDS = {
  holds = "holds",
  regressed = "REGRESSED",
  failed = "FAILED",
  changed = "CHANGED",
  unavailable = "CANNOT RUN",
  skipped = "not rerun",
}
local COUNTED = {
  { "holds", "hold" },
  { "regressed", "regressed" },
  { "failed", "failed" },
  { "changed", "changed" },
  { "unavailable", "cannot run here" },
  { "skipped", "not rerun" },
}

---@param finding Finding
---@return string
local function label(finding)
  local name = subjects.label(finding --[[@as Subject]])
  if all.is_fpga(finding.backend) then
    name = ("%s %s, %s"):format(finding.benchmark, finding.metric, finding.backend)
  end
  return text.printable(finding.kind and ("%s (%s)"):format(name, finding.kind) or name)
end

---@param finding Finding
---@return string
local function figures(finding)
  local before = ("%s %s"):format(text.figure(finding.recorded.value), finding.unit)
  if not finding.value then
    return ("%s; %s"):format(before, finding.cause:match("[^\n]*"))
  end
  return ("%s, now %s (%+.1f%%, %s; tolerance %.3g%%)"):format(
    before,
    text.figure(finding.value),
    100 * finding.change,
    text.counted(finding.runs, "run"),
    100 * finding.tolerance
  )
end

---@param findings Finding[]
---@return string[]
local function table_of(findings)
  local lines, width = {}, 0
  for _, finding in ipairs(findings) do
    width = math.max(width, #label(finding))
  end
  for _, finding in ipairs(findings) do
    local name = label(finding) .. (" "):rep(width - #label(finding))
    table.insert(lines, ("%-10s  %s  %s"):format(WORDS[finding.verdict], name, figures(finding)))
    for _, remark in ipairs(finding.remarks or {}) do
      table.insert(lines, (" "):rep(14) .. remark)
    end
  end
  return lines
end

--- Only what is not Flopsmith's own has a line.
---@param findings Finding[]
---@return string[]
local function programs_of(findings)
  local ran = tables.field(findings, "ran")
  local lines = tables.distinct(tables.map(tables.join(table.unpack(ran)), function(item)
    return ("  %s %s"):format(item.what, item.name)
  end))
  local head = lines[1] and "Ran Flopsmith's own programs, and:"
    or ran[1] and "Ran only Flopsmith's own programs."
  return tables.join({ head or "Ran nothing." }, lines)
end

---@param checks FileCheck[]
---@return string[]
local function files_of(checks)
  local lines = {}
  for _, check in ipairs(checks) do
    lines[#lines + 1] = check.state ~= "intact"
        and ("  %s %s"):format(check.file, check.state == "edited" and "was edited" or "is missing")
      or nil
    lines[#lines + 1] = check.regenerated == "different"
        and ("  %s: today's templates give another text, which is what ran"):format(check.file)
      or nil
  end
  return lines[1] and tables.join({ "Files:" }, lines)
    or { ("Files: %d checked, and none has changed."):format(#checks) }
end

---@param changes {label: string, before: string, now: string}[]
---@return string[]
local function setup_of(changes)
  local lines = tables.map(changes, function(change)
    return ("  %s: %s -> %s"):format(change.label, change.before, change.now)
  end)
  return tables.join({ lines[1] and "Set-up:" or "Set-up: nothing recorded has changed." }, lines)
end

---@param outcome Reproduction
---@return string
return function(outcome)
  local counts = tables.map(COUNTED, function(entry)
    local count = outcome.counts[entry[1]]
    return count and count .. " " .. entry[2]
  end)
  local advice = tables.map(outcome.advice, function(item)
    return ("Advice: %s; %s."):format(item.problem, item.remedy)
  end)
  local changed = table.concat(outcome.changed, ", ")
  local last = ("%s: %s%s."):format(
    outcome.reproduced and "Reproduced" or "NOT reproduced",
    table.concat(counts, ", "),
    outcome.changed[1] and "; not as in the tune: " .. changed or ""
  )
  local lines = tables.join(
    table_of(outcome.results),
    { "" },
    programs_of(outcome.results),
    files_of(outcome.files),
    setup_of(outcome.setup),
    advice,
    outcome.complete and {} or { "The tune did not finish; these are its results so far." },
    { "", last }
  )
  return table.concat(tables.map(lines, text.printable), "\n") .. "\n"
end
