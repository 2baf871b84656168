-- Best-first descent: change one parameter of the best configuration so far. Changes are taken in
-- turn, small ones and influential parameters first, so a short search still visits every
-- parameter. When the best has no new neighbour, the second best takes its place.
local Space = require("search.engine.space")
local tables = require("support.tables")

---@class Strategy
---@field propose fun(ranking: Config[], seen: table<string, any>): Config? nil when nothing is left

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

---@param space Space
---@param earlier Config[] what has been tried already, in order
---@return Strategy
return function(space, earlier)
  local tried, exhausted = {}, {}
  for _, config in ipairs(earlier) do
    for name, value in pairs(config) do
      tried[name .. "=" .. tostring(value)] = 1
    end
  end

  ---@param config Config
  ---@param seen table<string, any>
  ---@return Config?
  local function new_neighbour(config, seen)
    for _, move in ipairs(moves_from(space, config, tried)) do
      local neighbour = space:nearest(config, { [move.name] = move.value })
      if neighbour and not seen[Space.key(neighbour)] then
        tried[move.label] = (tried[move.label] or 0) + 1
        return neighbour
      end
    end
    exhausted[config] = true
    return nil
  end

  return {
    propose = function(ranking, seen)
      for _, config in ipairs(ranking) do
        local neighbour = not exhausted[config] and new_neighbour(config, seen)
        if neighbour then
          return neighbour
        end
      end
      return nil
    end,
  }
end
