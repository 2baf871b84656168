-- Bayesian optimization: a Gaussian process learns from the results, and the next trial is the
-- candidate from which it expects the most improvement.
local Candidates = require("search.strategies.candidates")
local Encoding = require("search.strategies.encoding")
local surrogate = require("host.surrogate")
local tables = require("support.tables")
local training = require("search.strategies.training")

local OPENING, OPENING_CHOICE = 8, 10 -- trials without the model, each the likeliest of so many
local CENTRES, STRANGERS, CLIMBS = 5, 200, 3
local CLOSE_TO_GUESS = 50 -- trials that change one parameter of a leader, after a good guess
--- Close values can share a level, and the surrogate cannot tell them apart. Only one trial in so
--- many may go to a point that it has seen.
local REFINING_PERIOD = 3
local MAX_PENDING = 4
local LEARNING_PERIOD = 30 -- with each so many results, the model learns one trial less often

---@class Model
---@field ledger Ledger
---@field guess? Config
---@field encoding Encoding
---@field candidates Candidates
---@field surrogate Surrogate
---@field points table<Observation, string>
---@field visited table<string, boolean> the points that were proposed
---@field pending Candidate[] proposed, and without a result so far
---@field news fun(): Observation?
---@field fits integer
local Model = {}
Model.__index = Model

---@param ledger Ledger
---@param guess? Config
---@return Model
function Model.new(ledger, guess)
  local encoding = Encoding.new(ledger.moves.axes, guess)
  return setmetatable({
    ledger = ledger,
    guess = guess,
    encoding = encoding,
    candidates = Candidates.new(ledger, encoding),
    surrogate = surrogate.new(encoding.columns),
    points = {},
    visited = {},
    pending = {},
    news = ledger:news(),
    fits = 0,
  }, Model)
end

function Model:forget_answered()
  for observation in self.news do
    local id = self.pending[1] and self.ledger:id(observation.config)
    self.pending = tables.filter(self.pending, function(candidate)
      return candidate.id ~= id
    end)
  end
end

function Model:fit()
  local observations, targets = training(self.ledger)
  if #observations == 0 then -- the guess itself is still being built
    observations, targets = { { config = self.guess, merit = 0 } }, { 0 }
  end
  local points = tables.map(observations, function(observation)
    self.points[observation] = self.points[observation] or self.encoding:point(observation.config)
    return self.points[observation]
  end)
  self:forget_answered()
  self.fits = self.fits + 1
  local period = math.min(self.fits, #points) // LEARNING_PERIOD + 1
  local steps = period == 1 and 2 or self.fits % period == 0 and 1 or 0
  self.surrogate:fit(tables.join(points, tables.field(self.pending, "point")), targets, steps)
end

--- Each call rates more candidates, and returns the best of all so far.
---@return fun(candidates: Candidate[]): Candidate?
function Model:contest()
  local rated, best, bar = {}, nil, -math.huge
  local refines = self.fits % REFINING_PERIOD == 0
  return function(candidates)
    local fresh = {}
    for _, candidate in ipairs(candidates) do
      local is_worthwhile = refines or not self.visited[candidate.point]
      if is_worthwhile and not rated[candidate.id] and not self.ledger:is_taken(candidate.id) then
        rated[candidate.id], fresh[#fresh + 1] = true, candidate
      end
    end
    local index, gain = self.surrogate:best(tables.field(fresh, "point"), bar)
    if index then
      best, bar = fresh[index], gain
    end
    return best
  end
end

--- The most promising among the leaders' neighbours and some strangers, then among its own
--- neighbours.
---@return Candidate?
function Model:choose()
  local ledger, enter, best = self.ledger, self:contest(), nil
  local centres = tables.field(tables.first(ledger.leaders, CENTRES), "config")
  for _, centre in ipairs(#ledger.history == 0 and { self.guess } or centres) do
    best = enter(self.candidates:around(centre))
  end
  if best and self.guess and #ledger.history < CLOSE_TO_GUESS then
    return best
  end
  best = enter(self.candidates:anywhere(STRANGERS))
  for _ = 1, CLIMBS do
    best = best and enter(self.candidates:around(best.config))
  end
  return best
end

---@return Candidate?
function Model:open()
  local free = tables.filter(self.candidates:anywhere(OPENING_CHOICE), function(candidate)
    return not self.ledger:is_taken(candidate.id)
  end)
  return tables.ranked(free, function(candidate)
    return self.encoding:prior(candidate.point)
  end)[1]
end

---@return Config?
function Model:propose()
  local choice
  if self.guess or #self.ledger.history >= OPENING then
    self:fit()
    choice = self:choose()
  else
    choice = self:open()
  end
  self.pending = tables.first(tables.join({ choice }, self.pending), MAX_PENDING)
  if choice then
    self.visited[choice.point] = true
  end
  return choice and choice.config
end

---@param ledger Ledger
---@param options StrategyOptions
---@return Proposer
return function(ledger, options)
  local model
  return function()
    if #ledger.moves.axes == 0 then
      return nil
    end
    -- Made late, since the guess is claimed after the strategy is made.
    model = model or Model.new(ledger, options.guessed and ledger.first or nil)
    return model:propose()
  end
end
