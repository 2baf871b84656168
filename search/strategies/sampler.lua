-- Random valid configurations, also where they are too rare to be hit: there it wanders from one to
-- the next.

local HOPELESS = 10 -- misses in a row, after which the space is no longer asked
local ATTEMPTS, MOST_MOVES = 200, 3

---@param moves Moves
---@param random Random
---@return fun(): Config
return function(moves, random)
  local space, misses, last = moves.space, 0, nil
  return function()
    local config = misses < HOPELESS and space:sample(random) or nil
    misses = config and 0 or misses + 1
    last = config or last or assert(space:nearest({}))
    for _ = 1, config and 0 or ATTEMPTS do
      config = moves:varied(last, random:integer(MOST_MOVES), random)
      if config then
        break
      end
    end
    last = config or last
    return last
  end
end
