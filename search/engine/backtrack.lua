-- Finds points that meet a space's constraints. It branches only on the parameters that they read,
-- and learns which those are by running them on a configuration that is not complete yet.
local failure = require("support.failure")
local tables = require("support.tables")

local backtrack = {}

---@class Backtracking
---@field constraints string[] by name
---@field order fun(name: string): any[] a parameter's values, as they are to be tried
---@field accept? fun(chosen: Config): boolean false goes on to the next solution
---@field effort? integer How many more dead ends may be met.

--- The most dead ends between two solutions. They take about a second.
local LONGEST_GAP = 1000000

--- The most dead ends before the first solution. Without a limit, the proof that a large space is
--- empty would never end.
local PROOF_EFFORT = 500000

local Unset = {
  __index = function(_, name)
    error({ unset = name })
  end,
}

---@param space Space
---@param chosen Config
---@param plan Backtracking
---@param first integer the constraints before it hold already
---@return boolean
local function descend(space, chosen, plan, first)
  for position = first, #plan.constraints do
    local constraint = plan.constraints[position]
    local finished, result = pcall(space.constraints[constraint], chosen, space.context)
    if finished and not result then
      plan.effort = plan.effort and plan.effort - 1
      return false
    elseif not finished then
      if type(result) ~= "table" or not result.unset then
        error(result, 0)
      end
      local name = result.unset --[[@as string]]
      if not space.values[name] then
        failure.usage('the constraint "%s" reads %s, which is no parameter', constraint, name)
      end
      for _, value in ipairs(plan.order(name)) do
        chosen[name] = value
        if descend(space, chosen, plan, position) then
          return true
        elseif plan.effort and plan.effort <= 0 then
          break
        end
      end
      chosen[name] = nil
      return false
    end
  end
  return not plan.accept or plan.accept(chosen)
end

---@param space Space
---@param fixed Config
---@param plan Backtracking
---@return Config? solution `fixed`, and the parameters that the constraints read
function backtrack.solve(space, fixed, plan)
  local chosen = setmetatable(tables.merge(fixed), Unset)
  return descend(space, chosen, plan, 1) and setmetatable(chosen, nil) or nil
end

---@param space Space
---@param point Config with a value for every parameter
---@return boolean
function backtrack.holds(space, point)
  local plan = { constraints = space.constraint_names, order = error }
  local holds = descend(space, setmetatable(point, Unset), plan, 1)
  setmetatable(point, nil)
  return holds
end

--- The canonical form, if it does not depend on the parameters that have no value yet.
---@param space Space
---@param chosen Config
---@return Config? form
---@return string? needed the parameter to choose next
local function early_form(space, chosen)
  local open = tables.filter(space.names, function(name)
    return chosen[name] == nil
  end)
  if #open == 0 then
    return space.canonical(tables.merge(chosen))
  end
  local probe = setmetatable(tables.merge(chosen), { __index = Unset.__index, __pairs = error })
  local finished, result = pcall(space.canonical, probe)
  if finished and result ~= probe then
    return result
  end
  local read = not finished and type(result) == "table" and rawget(result, "unset")
  return nil, tables.index(open, read) and read or open[#open]
end

---@param space Space
---@param chosen Config meets the constraints
local function yield_completions(space, chosen)
  local form, name = early_form(space, chosen)
  if not name then
    coroutine.yield(form)
    return
  end
  for _, value in ipairs(space.values[name]) do
    chosen[name] = value
    yield_completions(space, chosen)
  end
  chosen[name] = nil
end

--- Every valid configuration, on demand. One that several points share may come more than once.
--- Where the next one is out of reach, the iterator ends with nil and true.
---@param space Space
---@return fun(): Config?, boolean? iterator not to be called again once it has returned nil
function backtrack.each(space)
  local plan = { constraints = space.constraint_names, effort = LONGEST_GAP }
  function plan.order(name)
    return space.values[name]
  end
  function plan.accept(chosen)
    yield_completions(space, tables.merge(chosen))
    plan.effort = LONGEST_GAP
    return false
  end
  return coroutine.wrap(function()
    backtrack.solve(space, {}, plan)
    return nil, plan.effort <= 0
  end)
end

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

--- Refuses a space that has nothing to try, naming the constraints that empty it.
---@param space Space
---@param benchmark string
---@param pins Pins
function backtrack.refuse_if_empty(space, benchmark, pins)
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

return backtrack
