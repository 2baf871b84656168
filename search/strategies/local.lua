-- Local search: go to the first neighbour that is better. At a peak, start again a few moves away
-- from the best so far.

local OPENING = 12 -- The search starts from the best of this many random trials.
local KICK, ATTEMPTS = 3, 50

---@param ledger Ledger
---@param options StrategyOptions
---@return Proposer
return function(ledger, options)
  local moves, random, news = ledger.moves, ledger.random, ledger:news()
  local current, untried

  local function restart()
    local best = ledger.leaders[1]
    current = nil
    return best
      and ledger:first_free(ATTEMPTS, function()
        return moves:varied(best.config, KICK, random)
      end)
  end

  return function()
    for observation in news do
      if observation.merit > (current and current.merit or 0) then
        current, untried = observation, nil
      end
    end
    if ledger.count < OPENING and not options.guessed then
      return nil
    elseif not current then
      return restart()
    end
    untried = untried or random:shuffled(moves:around(current.config))
    return ledger:first_free(#untried, function()
      return table.remove(untried)
    end) or restart()
  end
end
