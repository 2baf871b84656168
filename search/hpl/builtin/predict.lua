-- The rate to expect of the winning settings at the emitted size.
local host = require("host")
local model = require("search.models.hpl_samples")
local problems = require("search.hpl.builtin.problems")
local race = require("search.engine.race")
local sizes = require("search.hpl.sizes")

local MAX_COST = 0.08 -- of the run that is predicted
local MAX_ROUNDS = 6
local TIMED_SHARE = 0.1 -- of the time, in each round; launching and generating take the rest

--- What the interval adds to the spread of the runs, on each side.
local SAME_SIZE_ERROR, OTHER_SIZE_ERROR = 0.03, 0.2

---@param standing Standing
---@param method string
---@param error number
---@return Prediction
local function prediction_from(standing, method, error)
  local spread = { standing.spread[1] * (1 - error), standing.spread[2] * (1 + error) }
  return { value = standing.value, spread = spread, method = method }
end

--- Fresh samples are taken, since those that made the winner win were partly lucky.
---@param tune BuiltinTune
---@param winner Standing of complete solves
---@param ranked? Standing the same settings' samples at the emitted size, should time run out
---@param finish number
---@return Prediction
return function(tune, winner, ranked, finish)
  local session, start = tune.session, host.now()
  local n = sizes.filling(session.request.memory, winner.config)
  if math.abs(n / winner.config.n - 1) < 0.1 then
    return prediction_from(winner, "complete solves of nearly that size", SAME_SIZE_ERROR)
  end
  local run_seconds = sizes.seconds(n, tune.rate)
  local seconds = math.min(finish - start, math.max(MAX_COST * run_seconds, 2))
  local problem = run_seconds <= problems.SAMPLED_ABOVE_SECONDS and problems.solves(tune, n)
    or problems.samples(tune, nil, model.PREDICTION_SIZES, TIMED_SHARE * seconds)
  session.progress:stage("hpl prediction")
  local limits =
    { finish = start + seconds, last_chance = session.last_chance, rounds = MAX_ROUNDS }
  local standing = race.run(session, problem, { { config = winner.config, seconds = 0 } }, limits)[1]
    or ranked
  if standing then
    local method = problem.basis and "timed steps of that factorization" or "solves of that size"
    return prediction_from(standing, method, SAME_SIZE_ERROR)
  end
  local method = ("the rate at N = %d alone, for lack of time"):format(winner.config.n)
  return prediction_from(winner, method, OTHER_SIZE_ERROR)
end
