-- Simulated annealing: a random walk that takes a step down less and less readily.

local OPENING = 12 -- The walk starts from the best of this many random trials.
local HOT, COLD = 0.1, 0.005 -- The walk gives up this share of its merit with chance 1/e.
local USUAL_TRIALS = 200 -- Without a budget, it cools over this many trials and starts again.
local ATTEMPTS, ATTEMPTS_AT_EACH_REACH = 100, 20

---@param ledger Ledger
---@param options StrategyOptions
---@return Proposer
return function(ledger, options)
  local random, news, current = ledger.random, ledger:news(), nil
  local period, opening = options.evaluations or USUAL_TRIALS, options.guessed and 0 or OPENING

  return function()
    local temperature = HOT * (COLD / HOT) ^ (ledger.count % period / period)
    for observation in news do
      local least = current and current.merit * random:uniform() ^ temperature or 0
      current = observation.merit > least and observation or current
    end
    if ledger.count <= opening then
      current = ledger.leaders[1]
    end
    if not current or ledger.count < opening then
      return nil
    end
    return ledger:first_free(ATTEMPTS, function(attempt)
      return ledger.moves:varied(current.config, 1 + attempt // ATTEMPTS_AT_EACH_REACH, random)
    end)
  end
end
