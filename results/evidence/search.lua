-- How each benchmark's search went, and what its parameters do.
local blocks = require("results.blocks")
local effects = require("results.evidence.effects")
local tables = require("support.tables")
local text = require("support.text")
local wording = require("results.wording")

local LEAST_DOTS, MOST_DOTS, MOST_STEPS = 3, 300, 40

--- At most about this many, evenly spaced, with the first and the last.
---@generic T
---@param list T[]
---@param count integer
---@return T[]
local function thinned(list, count)
  local kept, stride = {}, #list // count + 1
  for index = 1, #list - 1, stride do
    kept[#kept + 1] = list[index]
  end
  kept[#kept + 1] = list[#list]
  return kept
end

--- Time counts all of the search's trials, also the failed and the repeated ones.
---@param search ShownSearch
---@return PlotPoint[] dots every variant that passed
---@return PlotPoint[] records each better than all before it
local function course(search)
  local dots, records, seconds, best = {}, {}, 0, nil
  for _, trial in ipairs(search.trials) do
    seconds = seconds + (tonumber(trial.seconds) or 0)
    if trial == search.explored[#dots + 1] then
      dots[#dots + 1] = { seconds, trial.value }
      if search.is_better(trial, best) then
        best, records[#records + 1] = trial, dots[#dots]
      end
    end
  end
  return dots, records
end

---@param search ShownSearch
---@return Block?
local function progress(search)
  local dots, records = course(search)
  records = thinned(records, MOST_STEPS)
  if not records[1] or #dots < LEAST_DOTS then
    return nil
  end
  local steps, rows = {}, {}
  for index, record in ipairs(records) do
    local following = records[index + 1] or dots[#dots]
    steps = tables.join(steps, { record, { following[1], record[2] } })
    rows[index] = { text.figure(record[1]), text.figure(record[2]) }
  end
  local unit = effects.unit(search)
  return blocks.picture({
    form = "plot",
    title = "Best so far",
    caption = ("%d trials passed. The first gave %s, and the best %s (%s)."):format(
      #dots,
      rows[1][2],
      rows[#rows][2],
      unit
    ),
    data = {
      x = { title = "seconds in this search's trials" },
      y = { title = unit },
      lines = { steps },
      dots = thinned(dots, MOST_DOTS),
      is_predicted = search.basis == "predicted",
    },
    table = blocks.table(tables.map({ "seconds", unit }, blocks.numeric), rows),
  })
end

---@param row Row with chains
---@return Block
local function chains(row)
  local bars, rows = {}, {}
  for index, point in ipairs(row.chains) do
    local value, form = ("%.1f"):format(point.value), point.argonne and "Argonne's form" or ""
    rows[index] = { point.chains, value, form }
    bars[index] = {
      label = (point.argonne and form .. ", " or "") .. point.chains,
      value = point.value,
      text = value,
      is_chosen = point.chains == row.config.chains and not point.argonne,
    }
  end
  return blocks.picture({
    form = "bars",
    title = ("FMA rate against chains, on %s (GFLOP/s, %s)"):format(
      wording.threads(row),
      row.metric
    ),
    caption = "The best trial with each number of chains. One chain waits for each result; the "
      .. "rate rises until the chains cover latency times pipes.",
    data = { bars = bars },
    table = blocks.table({ blocks.numeric("chains"), blocks.numeric("GFLOP/s"), "form" }, rows),
  })
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local with_chains = tables.filter(evidence.document.results, function(row)
    return row.chains and row.chains[1]
  end)
  local fma = wording.find(with_chains, { metric = "double", mode = "single" }) or with_chains[1]
  local content, pending = {}, { fma and chains(fma) }
  for _, search in ipairs(evidence.searches) do
    local own = {}
    if fma and wording.key(search) == wording.key(fma) then
      own, pending = pending, {}
    end
    local title = search.row and not search.row.board and wording.heading(search.row)
      or ("%s, %s, mode %s"):format(wording.benchmark(search), search.metric, search.mode)
    local pictures = tables.join({ progress(search) }, own, effects.of(search))
    content = tables.join(content, blocks.section(title, pictures, 3))
  end
  content = tables.join(pending, content)
  local caveat = "These figures are single trials, so they are noisy, and the best flatters. "
    .. "Parameters were not varied one at a time. The winner's values are in bold."
  return content[1] and blocks.section("Search", tables.join({ blocks.paragraph(caveat) }, content))
    or {}
end
