-- Tries the guesses, then what the strategy proposes, for as long as time allows.
local Alike = require("search.engine.alike")
local lanes = require("search.engine.lanes")
local noise = require("search.engine.noise")
local statistics = require("support.statistics")
local strategies = require("search.strategies.all")
local tables = require("support.tables")
local trial = require("search.engine.trial")

---@class SearchLimits
---@field finish number No trial starts that is likely to end later.
---@field last_chance number Until one variant has passed, the search may go on to this time.
---@field race_by? number When the race must end, if that is before `last_chance`.
---@field trials? integer The most new trials.
---@field afresh? boolean The journal's trials do not count as done.
---@field stretch? number Seconds by which `finish` may move, as the search settles or gains.
---@field latest? number `finish` never moves beyond this.

---@class Search
---@field session SearchContext
---@field problem Problem
---@field limits SearchLimits
---@field trials Trial[] In order.
---@field passed Trial[] In order.
---@field merits number[] One for each trial; 0 for a failure.
---@field best? Trial
---@field alike Alike The configurations that needed no trial of their own.
---@field references Trial[] Runs of one variant, spread over the search.
---@field resumed? integer How many trials came from the journal.
---@field allowed integer How many more trials may be made.
---@field queue Config[] Proposed and built, but not started yet.
---@field running integer How many trials have started and not ended.
---@field exhausted? boolean The strategy has nothing more.
---@field gave_up? boolean Some configurations may be left that the strategy cannot find.
---@field finish number That of the limits, as recent gains have moved it.
local Search = {}
Search.__index = Search

--- Few enough that the strategy still learns between one batch of builds and the next.
local MAX_BATCH = 4
local RECENT = 15 -- The next trial is expected to take as long as the last so many did.

--- Repeats and references are left out where fewer trials than this would still fit.
local SPARE_TRIALS = 8

local FEWEST_FOR_A_TREND = 24 -- Fewer trials do not show whether a search still gains.
local SETTLED_BELOW, GAINING_ABOVE = 1.005, 1.03

--- Moves time to where it can still gain. What the later half of the trials gained over the earlier
--- half is the estimate of what as many trials again would gain.
---@param merits number[] In order.
---@param limits SearchLimits
---@return number finish
local function finish_by_trend(merits, limits)
  if not limits.stretch or #merits < FEWEST_FOR_A_TREND then
    return limits.finish
  end
  local earlier, all = 0, 0
  for index, merit in ipairs(merits) do
    all = math.max(all, merit)
    earlier = index <= #merits // 2 and all or earlier
  end
  local gain = earlier > 0 and all / earlier or math.huge
  if gain < SETTLED_BELOW then
    return limits.finish - limits.stretch
  elseif gain > GAINING_ABOVE then
    return math.max(limits.finish, math.min(limits.finish + limits.stretch, limits.latest))
  end
  return limits.finish
end

---@param result Trial
function Search:add(result)
  table.insert(self.trials, result)
  self.alike:add(result)
  table.insert(self.merits, noise.merit(result))
  if result.status == "ok" then
    table.insert(self.passed, result)
    self.best = self.best and noise.merit(self.best) >= noise.merit(result) and self.best or result
  end
end

---@return number? seconds nil until a trial has passed
function Search:usual_seconds()
  local passed = self.passed
  local recent = table.move(passed, math.max(#passed - RECENT + 1, 1), #passed, 1, {})
  return recent[1] and statistics.median(tables.field(recent, "seconds"))
end

--- How many more trials are likely to fit.
---@return number
function Search:trials_left()
  return (self.finish - self.session.clock.now()) / math.max(self:usual_seconds() or 1, 1e-6)
end

---@return number? deadline nil when no other trial should start
function Search:next_deadline()
  local usual, last_chance = self:usual_seconds(), self.limits.last_chance
  local now = self.session.clock.now()
  if self.allowed == 0 or self.session.clock.interrupted() then
    return nil
  elseif not usual then
    return now < last_chance and last_chance or nil
  end
  return now + usual < self.finish and math.min(self.finish + usual, last_chance) or nil
end

--- Runs a variant once more.
---@param phase Phase
---@param config Config
---@return Trial? result Nil where the time is better spent on new variants.
function Search:again(phase, config)
  local deadline = self:trials_left() > SPARE_TRIALS and self:next_deadline()
  local result = deadline and trial.run(self.session, self.problem, phase, config, deadline)
  return result and result.status ~= "cut" and result or nil
end

---@param config Config
---@param deadline number
function Search:try(config, deadline)
  local problem = self.problem
  local identity = problem.identify and problem.identify(config, deadline)
  if problem.identify and (not identity or self.alike:takes(config, identity)) then
    return
  end
  local result = trial.measure(self.session.clock, problem, config, deadline, identity)
  trial.record(self.session, problem, "search", result)
  if result.status == "cut" then
    return
  end
  self:add(noise.confirmed(result, self.best, function()
    return self:again("repeat", config)
  end))
  self.references = self.references[1] and self.references or { self.passed[#self.passed] }
  if self.references[1] and noise.reference_is_due(#self.trials) then
    local again = self:again("reference", self.references[1].config)
    self.references[#self.references + 1] = again and again.status == "ok" and again or nil
  end
  self.allowed = self.allowed - 1
  self.finish = finish_by_trend(self.merits, self.limits)
end

---@return fun(count: integer): Config[]
function Search:proposer()
  local request, problem, trials = self.session.request, self.problem, self.trials
  local strategy = strategies.new(request.strategy or "auto", problem.space, {
    seed = request.seed,
    -- This must not come from the clock, or the same seed would not give the same sequence.
    evaluations = self.allowed < math.maxinteger and #trials + self.allowed or nil,
    guessed = next(problem.guesses[1] or {}) ~= nil, -- An empty guess only asks for the defaults.
  })
  local twins, observed, observed_twins = self.alike.twins, 0, 0
  local function observe(config, merit)
    strategy.observe(config, merit > 0 and merit or nil)
  end
  for _, result in ipairs(tables.join(trials, twins)) do
    strategy.claim(result.config)
  end
  local guesses = tables.map(problem.guesses, function(guess)
    local config = problem.space:nearest(guess)
    return config and strategy.claim(config) and config or nil
  end)
  return function(count)
    for index = observed + 1, #trials do
      observe(trials[index].config, self.merits[index])
    end
    for index = observed_twins + 1, #twins do
      observe(twins[index].config, noise.merit(twins[index].like))
    end
    observed, observed_twins = #trials, #twins
    local batch = {}
    for _ = 1, count do
      local config, gave_up = table.remove(guesses, 1), nil
      if not config then
        config, gave_up = strategy.propose()
      end
      batch[#batch + 1], self.gave_up = config, gave_up
    end
    return batch
  end
end

--- Fills the queue with variants that are built together.
---@param propose fun(count: integer): Config[]
function Search:refill(propose)
  local problem, nodes = self.problem, self.problem.nodes and #self.problem.nodes or 1
  local builds = problem.prepare and math.min(self.session.runner.cache.jobs, MAX_BATCH) or 1
  -- In the last second, only one variant a node is likely to be timed.
  local count = self.session.clock.now() + 1 < self.finish and math.max(builds, nodes) or nodes
  self.queue = propose(math.min(count, self.allowed - self.running))
  self.exhausted = #self.queue == 0
  if problem.prepare then
    problem.prepare(self.queue, self:next_deadline() or 0)
  end
end

--- Makes one trial after another. Several lanes may do so at once.
---@param propose fun(count: integer): Config[]
function Search:work(propose)
  while self.allowed > self.running and self:next_deadline() and not self.exhausted do
    if not self.queue[1] then
      self:refill(propose)
    end
    local config, deadline = table.remove(self.queue, 1), self:next_deadline()
    if config and deadline then
      self.running = self.running + 1
      self:try(config, deadline)
      self.running = self.running - 1
    end
  end
end

--- Trials of the same set-up that the journal holds count as done.
function Search:resume()
  for _, result in ipairs(noise.recorded(self.session.store.journal, self.problem.setup)) do
    if self.problem.space:contains(result.config) then
      self:add(result)
    end
  end
  self.alike:resume()
  self.resumed = #self.trials
  self.session.store.progress:resume(self.best, #self.trials)
end

---@param session SearchContext
---@param problem Problem
---@param limits SearchLimits
---@return Trial[] passed best first
---@return Trial[] all in order
---@return Search search
return function(session, problem, limits)
  local most = math.maxinteger
  local search = setmetatable({
    session = session,
    problem = problem,
    limits = limits,
    trials = {},
    passed = {},
    merits = {},
    alike = Alike.new(session.store.journal, problem),
    references = {},
    queue = {},
    running = 0,
    allowed = math.min(session.request.evaluations or most, limits.trials or most),
    finish = limits.finish,
  }, Search)
  if not limits.afresh then
    search:resume()
  end
  local propose = search:proposer()
  if problem.nodes then
    lanes.run(session.runner, problem.nodes, function()
      search:work(propose)
    end)
  else
    search:work(propose)
  end
  return tables.ranked(search.passed, noise.merit), search.trials, search
end
