-- A steady-state genetic search: each trial is the child of two of the best so far.

local POPULATION, ATTEMPTS = 12, 100
local MUTATION = 0.5 -- The chance of a mutation. It rises while children keep being taken ones.

---@param ledger Ledger
---@param options StrategyOptions
---@return Proposer
return function(ledger, options)
  local moves, random = ledger.moves, ledger.random

  ---@return Config the better of two
  local function parent()
    local size = math.min(#ledger.leaders, POPULATION)
    return ledger.leaders[math.min(random:integer(size), random:integer(size))].config
  end

  ---@param attempt integer
  ---@return Config?
  local function child(attempt)
    local mother, father, genes = parent(), parent(), {}
    for _, axis in ipairs(moves.axes) do
      genes[axis.name] = (random:uniform() < 0.5 and mother or father)[axis.name]
    end
    local mutations = math.floor(random:uniform() + MUTATION + 2 * attempt / ATTEMPTS)
    return moves:varied(genes, mutations, random)
  end

  return function()
    if #ledger.leaders == 0 or ledger.count < POPULATION and not options.guessed then
      return nil
    end
    return ledger:first_free(ATTEMPTS, child)
  end
end
