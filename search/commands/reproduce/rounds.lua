-- Runs the winners in turn, and those whose figures do not hold again and again, for a while.
local failure = require("support.failure")
local host = require("host")
local race = require("search.engine.race")
local tables = require("support.tables")
local text = require("support.text")
local verdict = require("search.commands.reproduce.verdict")

---@class RerunStep
---@field runs integer that a winner has after it, at least
---@field long_runs integer the same for a full-size HPL, which then stops
---@field seconds number that it lasts, at least

--- Each step after the first is for those whose median does not hold so far. A machine's pace may
--- dip for tens of seconds, and a few short runs in a row would all fall into the same dip.
---@type RerunStep[]
local STEPS = {
  { runs = race.MIN_ROUNDS, long_runs = 1, seconds = 0 },
  { runs = 7, long_runs = 3, seconds = 15 },
  { runs = 11, long_runs = 3, seconds = 60 },
}
local CAUSE_BYTES = 2000

---@param attempt Attempt
local function run_once(attempt)
  local result, rows = attempt.prepared.run()
  if host.interrupted() then
    failure.interrupted("interrupted")
  elseif result.status ~= "ok" then
    local log = (result.log or ""):sub(1, CAUSE_BYTES):gsub("%s+$", "")
    attempt.verdict, attempt.cause = "failed", ("%s: %s"):format(result.status, log)
    return
  end
  ---@cast rows -nil
  attempt.runs = attempt.runs + 1
  for index, row in ipairs(attempt.winner.rows) do
    local own = rows[tables.index(tables.field(rows, "metric"), row.metric)]
    attempt.values[index] = attempt.values[index] or {}
    table.insert(attempt.values[index], own and own.value)
  end
end

---@param attempt Attempt
---@param leniency Leniency
---@return boolean
local function is_suspect(attempt, leniency)
  for index, values in ipairs(attempt.values) do
    if values[1] and not verdict.of(attempt.winner.rows[index], values, leniency).holds then
      return true
    end
  end
  return false
end

---@param attempts Attempt[]
---@param step RerunStep
---@param finish number of the step
---@return Attempt[]
local function due(attempts, step, finish)
  return tables.filter(attempts, function(attempt)
    if attempt.verdict then
      return false
    elseif attempt.prepared.is_long then
      return attempt.runs < step.long_runs
    end
    return attempt.runs < step.runs or host.now() < finish
  end)
end

--- A round runs each once, so that a passing disturbance costs none of them its median. There are
--- no pauses, since the tune's figures are those of a busy CPU.
---@param attempts Attempt[] gain their values, or the verdict "failed"
---@param leniency Leniency
---@param progress Progress
return function(attempts, leniency, progress)
  for number, step in ipairs(STEPS) do
    local finish = host.now() + step.seconds
    local round = due(attempts, step, finish)
    if round[1] and number == 1 then
      progress:note(("running %s again"):format(text.counted(#round, "winner")))
    elseif round[1] then
      local format = "running %s again, for %s or more"
      progress:note(format:format(text.counted(#round, "suspect"), text.duration(step.seconds)))
    end
    while round[1] do
      for _, attempt in ipairs(round) do
        run_once(attempt)
      end
      round = due(round, step, finish)
    end
    attempts = tables.filter(attempts, function(attempt)
      return is_suspect(attempt, leniency)
    end)
  end
end
