-- Refuses a space that has nothing to try, naming the constraints that empty it.
local backtrack = require("search.engine.backtrack")
local failure = require("support.failure")
local tables = require("support.tables")

--- Dead ends before the first valid configuration. Without a limit, the proof that a large space
--- is empty would never end.
local PROOF_EFFORT = 500000

---@param space Space
---@param constraints string[]
---@return boolean? nil where it takes too long to tell
local function can_meet(space, constraints)
  local plan = { constraints = constraints, effort = PROOF_EFFORT }
  function plan.order(name)
    return space.values[name]
  end
  if backtrack.solve(space, {}, plan) then
    return true
  elseif plan.effort > 0 then
    return false
  end
  return nil
end

--- The fewest constraints that still leave nothing.
---@param space Space
---@return string[]
local function emptied_by(space)
  local guilty = space.constraint_names
  for _, name in ipairs(space.constraint_names) do
    local others = tables.filter(guilty, function(other)
      return other ~= name
    end)
    guilty = can_meet(space, others) == false and others or guilty
  end
  return guilty
end

---@param space Space
---@param benchmark string
---@param pins Pins
return function(space, benchmark, pins)
  local has_any = can_meet(space, space.constraint_names)
  if has_any == nil then
    local format = "nothing to try for %s: its first %d configurations break a constraint; "
      .. "put values that meet them first, or narrow the parameters with --set"
    failure.usage(format, benchmark, PROOF_EFFORT)
  elseif not has_any then
    local pinned = tables.map(space.names, function(name)
      return pins[name] and name .. "=" .. table.concat(pins[name], ",")
    end)
    failure.usage(
      'nothing to try for %s: no configuration%s meets the constraint "%s"',
      benchmark,
      #pinned > 0 and " with " .. table.concat(pinned, " ") or "",
      table.concat(emptied_by(space), '" together with "')
    )
  end
end
