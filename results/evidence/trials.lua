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

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local document = evidence.document
  local counts = tables.map(tables.keys(document.trials), function(benchmark)
    return { benchmark, tables.describe(document.trials[benchmark]) }
  end)
  local last = tables.map(document.failures, function(failed)
    local config = tables.describe(failed.config)
    return ("%s, %s: %s (%s)"):format(failed.benchmark, failed.status, failed.cause, config)
  end)
  return blocks.section(
    "Trials",
    tables.join(
      { counts[1] and blocks.table({ "benchmark", "outcomes" }, counts) },
      { by_cause(summary.trials(evidence.journal, document)) },
      blocks.list(last, blocks.text("The last failures (`journal.jsonl` has each one's log):"))
    )
  )
end
