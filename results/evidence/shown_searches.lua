-- The search that a report shows for each benchmark.
local searches = require("results.searches")
local summary = require("results.summary")
local tables = require("support.tables")
local wording = require("results.wording")

---@class ShownSearch: RecordedSearch
---@field row? Row that of its winner
---@field explored table[] the trials that tried something, and passed
---@field is_better fun(trial: table, than: table?): boolean never of a variant that has ever failed

---@param search RecordedSearch
---@return table[]
local function explored(search)
  return tables.filter(search.trials, function(trial)
    return trial.phase == "search" and trial.status == "ok"
  end)
end

--- Only a trial that would be the best is looked up among the failures, which is slow.
---@param search RecordedSearch
---@return fun(trial: table, than: table?): boolean
local function judge(search)
  local failed, sign = {}, search.better == "lower" and -1 or 1
  for _, trial in ipairs(search.trials) do
    if trial.status ~= "ok" then
      failed[tables.describe(trial.config)] = true
    end
  end
  return function(trial, than)
    return (not than or sign * trial.value > sign * than.value)
      and not failed[tables.describe(trial.config)]
  end
end

--- Those of the last tune's CPU and compilers, and of the last version of a user's files, unless
--- they were found to be stale.
---@param journal Journal
---@return RecordedSearch[]
local function current(journal)
  local last, sources = assert(journal:last({ type = "session" })), summary.sources(journal)
  return tables.filter(searches.of(journal), function(search)
    return search.trials[1].fingerprint == last.fingerprint
      and not journal:last({ type = "dropped", setup = search.trials[1].setup })
      and (search.session.sources or {})[search.benchmark] == sources[search.benchmark]
  end)
end

--- A search and its row may name their metrics differently, as STREAM's "double" and "triad".
---@param search RecordedSearch
---@param results Row[]
---@return Row?
local function row_of(search, results)
  local rows = tables.filter(results, function(row)
    return wording.key(row) == wording.key(search)
      and row.mode == search.mode
      and row.config.type == search.trials[1].config.type
  end)
  return wording.find(rows, { metric = search.metric }) or rows[1]
end

--- Of those that compared anything: the one behind the headline, else the latest, else the largest.
---@param journal Journal
---@param results Row[]
---@return ShownSearch[] in the order of the results
return function(journal, results)
  local rows = tables.distinct(results, wording.key)
  local names = tables.map(rows, wording.key)
  local list = tables.map(current(journal), function(search)
    local row, tried = row_of(search, results), explored(search)
    return tried[2] and tables.merge(search, { row = row, explored = tried })
  end)
  list = searches.by_merits(list, {
    function(search)
      return #search.explored
    end,
    function(search)
      return -search.age
    end,
    function(search)
      return tables.index(rows, search.row) and 1 or 0
    end,
    function(search)
      return -(tables.index(names, wording.key(search)) or math.huge)
    end,
  })
  return tables.map(tables.distinct(list, wording.key), function(search)
    return tables.merge(search, { is_better = judge(search) })
  end)
end
