-- Tries the guesses, then what the strategy proposes, for as long as time allows.
local Space = require("search.engine.space")
local host = require("host")
local statistics = require("support.statistics")
local strategies = require("search.strategies.all")
local tables = require("support.tables")
local trial = require("search.engine.trial")

---@class Limits
---@field finish number no trial starts that is likely to end later
---@field last_chance number until one variant has passed, the search may go on to here
---@field race_by? number where the race must end sooner than that
---@field trials? integer new ones

--- Few enough that the strategy still learns between one batch of builds and the next.
local MAX_BATCH = 4

---@param result Trial
---@return number
local function score(result)
  return result.status == "ok" and trial.merit(result.score or result.value, result.better) or 0
end

---@param session Session
---@param problem Problem
---@return Trial[]
local function earlier_trials(session, problem)
  local records =
    session.journal:select({ type = "trial", phase = "search", setup = problem.setup })
  return tables.filter(records, function(record)
    return problem.space:contains(record.config)
  end)
end

---@param session Session
---@param problem Problem
---@param trials Trial[]
---@return fun(count: integer): Config[]
local function proposer(session, problem, trials)
  local strategy = strategies.new(session.request.strategy or "auto", problem.space, {
    seed = session.request.seed,
    evaluations = session.request.evaluations and #trials + session.request.evaluations,
    guessed = #problem.guesses > 0,
  })
  local seen, observed = {}, 0
  for _, result in ipairs(trials) do
    seen[Space.key(result.config)] = true
    strategy.claim(result.config)
  end
  local guesses = tables.map(problem.guesses, function(guess)
    local config = problem.space:nearest(guess)
    if config and not seen[Space.key(config)] then
      seen[Space.key(config)] = true
      strategy.claim(config)
      return config
    end
  end)
  return function(count)
    for index = observed + 1, #trials do
      local merit = score(trials[index])
      strategy.observe(trials[index].config, merit > 0 and merit or nil)
    end
    observed = #trials
    local batch = {}
    for index = 1, math.min(count, problem.prepare and session.cache.jobs or 1, MAX_BATCH) do
      batch[index] = table.remove(guesses, 1) or strategy.propose()
    end
    return batch
  end
end

--- Trials of the same set-up that the journal holds count as done.
---@param session Session
---@param problem Problem
---@param limits Limits
---@return Trial[] passed best first
---@return Trial[] all in order
return function(session, problem, limits)
  local trials = earlier_trials(session, problem)
  local propose = proposer(session, problem, trials)
  local allowed =
    math.min(session.request.evaluations or math.maxinteger, limits.trials or math.maxinteger)
  local passed = tables.filter(trials, function(result)
    return result.status == "ok"
  end)
  session.progress:resume(tables.ranked(passed, score)[1], #trials)

  ---@return number? deadline nil when no other trial should start
  local function next_deadline()
    local usual = #passed > 0 and statistics.median(tables.field(passed, "seconds"))
    if allowed == 0 or host.interrupted() then
      return nil
    elseif not usual then
      return host.now() < limits.last_chance and limits.last_chance or nil
    end
    local deadline = math.min(limits.finish + usual, limits.last_chance)
    return host.now() + usual < limits.finish and deadline or nil
  end

  while next_deadline() do
    -- In the last second, only one variant is likely to be timed.
    local batch = propose(host.now() + 1 < limits.finish and allowed or 1)
    if #batch == 0 then
      break
    elseif problem.prepare then
      problem.prepare(batch, next_deadline() or 0)
    end
    for _, config in ipairs(batch) do
      local deadline = next_deadline()
      local result = deadline and trial.run(session, problem, "search", config, deadline)
      if result and result.status ~= "cut" then
        table.insert(trials, result)
        passed[#passed + 1] = result.status == "ok" and result or nil
        allowed = allowed - 1
      end
    end
  end
  return tables.ranked(passed, score), trials
end
