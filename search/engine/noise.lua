-- Keeps a search right when timings are noisy: a trial is repeated while it leads, and a reference
-- is timed now and then to show drift.
local Space = require("search.engine.space")
local statistics = require("support.statistics")
local tables = require("support.tables")
local trial = require("search.engine.trial")

local noise = {}

local MAX_RUNS = 3
local TRIALS_BETWEEN_REFERENCES = 12

--- What the search ranks by: more is better, and a failure has 0.
---@param result Trial
---@return number
function noise.merit(result)
  local figure = result.status == "ok" and (result.score or result.value)
  return figure and trial.merit(figure, result.better) or 0
end

--- Runs of one variant as one trial. A variant that fails once has failed.
---@param runs Trial[] not empty; only the last may have failed
---@return Trial
local function combined(runs)
  if #runs == 1 or runs[#runs].status ~= "ok" then
    return runs[#runs]
  end
  local scores = tables.map(runs, function(run)
    return run.score or run.value
  end)
  return tables.merge(runs[1], { score = statistics.median(scores) })
end

--- Repeats a trial for as long as it is ahead of the best, so that luck seldom takes the lead.
---@param result Trial
---@param best? Trial
---@param again fun(): Trial?
---@return Trial
function noise.confirmed(result, best, again)
  local runs = { result }
  for count = 2, MAX_RUNS do
    runs[count] = best and noise.merit(combined(runs)) > noise.merit(best) and again() or nil
    if not runs[count] then
      break
    end
  end
  return combined(runs)
end

--- Whether a run replaces all earlier runs of its variant.
---@param record Trial
---@return boolean
function noise.stands(record)
  return record.phase == "search" or record.replaces == true
end

--- The trials of a set-up that a journal holds, in order, each combined with its repeats.
---@param journal Journal
---@param setup string
---@return Trial[]
function noise.recorded(journal, setup)
  local trials, runs, places = {}, {}, {}
  for _, record in ipairs(journal:select({ type = "trial", setup = setup })) do
    local key = (noise.stands(record) or record.phase == "repeat") and Space.key(record.config)
    local index = places[key]
    if key and noise.stands(record) then
      index = index or #trials + 1
      places[key], trials[index], runs[index] = index, record, nil
    elseif index then
      runs[index] = tables.join(runs[index] or { trials[index] }, { record })
      trials[index] = combined(runs[index])
    end
  end
  return trials
end

---@param trials integer so far
---@return boolean
function noise.reference_is_due(trials)
  return trials % TRIALS_BETWEEN_REFERENCES == 0
end

---@class Drift
---@field spread number[] of the reference's figures
---@field runs integer
---@field change number the share by which its worst run was slower than its best

---@param references Trial[]
---@return Drift? drift nil where the reference was not timed again
function noise.drift(references)
  if #references < 2 then
    return nil
  end
  local spread = statistics.spread(tables.field(references, "value"))
  return { spread = spread, runs = #references, change = 1 - spread[1] / spread[2] }
end

return noise
