-- Best-first descent: change one parameter of the best configuration so far. Changes are taken in
-- turn, small ones and influential parameters first, so a short search still visits every
-- parameter. When the best has no new neighbour, the second best takes its place.
local Space = require("search.engine.space")
local tables = require("support.tables")

---@class Move
---@field name string
---@field value any
---@field label string
---@field cost number

---@param space Space
---@param config Config
---@param tried table<string, integer> by the label of the move
---@return Move[] cheapest first
local function moves_from(space, config, tried)
  local moves = {}
  for order, name in ipairs(space.names) do
    local others = tables.filter(space.values[name], function(value)
      return value ~= config[name]
    end)
    for distance, value in ipairs(Space.nearest_first(others, config[name])) do
      local label = name .. "=" .. tostring(value)
      local cost = distance + 3 * (tried[label] or 0) + 2 * order / #space.names
      moves[#moves + 1] = { name = name, value = value, label = label, cost = cost }
    end
  end
  return tables.ranked(moves, function(move)
    return -move.cost
  end)
end

---@param ledger Ledger
---@return fun(): Config?
return function(ledger)
  local space, tried, exhausted = ledger.space, {}, {}
  return function()
    for _, outcome in ipairs(ledger.leaders) do
      for _, move in ipairs(exhausted[outcome] and {} or moves_from(space, outcome.config, tried)) do
        local neighbour = space:nearest(outcome.config, { [move.name] = move.value })
        if neighbour and ledger:is_new(neighbour) then
          tried[move.label] = (tried[move.label] or 0) + 1
          return neighbour
        end
      end
      exhausted[outcome] = true
    end
    return nil
  end
end
