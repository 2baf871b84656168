-- The default: the model, unless the budget covers the whole space with room to spare.
local exhaustive = require("search.strategies.exhaustive")
local model = require("search.strategies.model")

---@param ledger Ledger
---@param options StrategyOptions
---@return Proposer
return function(ledger, options)
  local combinations = 1.0
  for _, axis in ipairs(ledger.moves.axes) do
    combinations = combinations * #axis.values
  end
  -- The budget is an estimate, and the time may run out first.
  if combinations == 1 or 2 * combinations <= (options.evaluations or 0) then
    return exhaustive(ledger)
  end
  return model(ledger, options)
end
