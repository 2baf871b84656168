-- How the trials ended, and why some failed.
local blocks = require("results.blocks")
local summary = require("results.summary")
local tables = require("support.tables")

local MOST_CAUSES = 10

--- Causes that differ only in their numbers, or in the file of an error, are one.
---@param trials table[]
---@return {label: string, value: integer}[] the commonest first
local function causes_of(trials)
  local list, by_key = {}, {}
  for _, trial in ipairs(trials) do
    if trial.status ~= "ok" then
      local cause = summary.cause(trial):gsub("^%S*:%d+: ", "")
      local label = ("%s, %s%s"):format(trial.benchmark, trial.status, cause:gsub("^.", ": %0"))
      local key = label:gsub("%d[%d.e+-]*", "0")
      local known = by_key[key] or { label = label, value = 0 }
      list[#list + 1], by_key[key] = not by_key[key] and known or nil, known
      known.value = known.value + 1
    end
  end
  return tables.ranked(list, function(cause)
    return cause.value
  end)
end

---@param trials table[]
---@return Block?
local function by_cause(trials)
  local causes = causes_of(trials)
  local bars, rest = tables.first(causes, MOST_CAUSES), 0
  for index = MOST_CAUSES + 1, #causes do
    rest = rest + causes[index].value
    bars[MOST_CAUSES + 1] =
      { label = ("%d other causes"):format(index - MOST_CAUSES), value = rest }
  end
  local rows = tables.map(bars, function(bar)
    bar.text, bar.is_bad = tostring(bar.value), true
    return { bar.label, bar.value }
  end)
  return bars[1]
    and blocks.picture({
      form = "bars",
      is_wide = true,
      title = "Failed trials by cause",
      caption = "Messages that differ only in their numbers count as one, and the first is shown.",
      data = { bars = bars },
      table = blocks.table({ "cause", blocks.numeric("trials") }, rows),
    })
end

--- A column for each way in which a trial failed.
---@param counts table<string, table<string, integer>> by benchmark, then by status
---@return Block?
local function outcomes(counts)
  local benchmarks, seen = tables.keys(counts), {}
  for _, by_status in pairs(counts) do
    seen = tables.merge(seen, by_status)
  end
  local statuses = tables.distinct(tables.join({ "ok" }, tables.keys(seen)))
  local rows = tables.map(benchmarks, function(benchmark)
    return tables.join(
      { benchmark },
      tables.map(statuses, function(status)
        return counts[benchmark][status] or 0
      end)
    )
  end)
  local columns = tables.map(statuses, function(status)
    return blocks.numeric(status == "ok" and "passed" or "failed: " .. status)
  end)
  return rows[1] and blocks.table(tables.join({ "benchmark" }, columns), rows)
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local document = evidence.document
  local last = tables.map(document.failures, function(failed)
    local config = tables.describe(failed.config)
    return ("%s, %s: %s (%s)"):format(failed.benchmark, failed.status, failed.cause, config)
  end)
  return blocks.section(
    "Trials",
    tables.join(
      { outcomes(document.trials) },
      { by_cause(summary.trials(evidence.journal, document)) },
      blocks.list(last, blocks.text("The last failures (`journal.jsonl` has each one's log):"))
    )
  )
end
