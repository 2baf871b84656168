-- The ways from one configuration to others like it.
local tables = require("support.tables")

--- A parameter with more than one value.
---@class Axis
---@field name string
---@field values any[] numbers in ascending order
---@field place table<any, integer> among the values
---@field ordered boolean whether they all are numbers

---@class Moves
---@field space Space
---@field axes Axis[]
---@field template Config values for the parameters that a canonical form leaves out
---@field repairs boolean
local Moves = {}
Moves.__index = Moves

local FEW_VALUES = 32 -- With no more values than this, one move reaches any of them.
local STRIDES = 1.6 -- With more, each move goes this much further than the one before.
--- A move that breaks a constraint is repaired, unless sorting the values would take too long.
local REPAIR_EFFORT, REPAIRED_VALUES = 50, 256

---@param name string
---@param values any[]
---@return Axis
local function axis_of(name, values)
  local axis = { name = name, values = tables.join(values), place = {} }
  axis.ordered = #tables.filter(values, math.type) == #values
  if axis.ordered then
    table.sort(axis.values)
  end
  for place, value in ipairs(axis.values) do
    axis.place[value] = place
  end
  return axis
end

---@param space Space
---@return Moves
function Moves.new(space)
  local moves = { space = space, axes = {}, template = {}, repairs = true }
  for _, name in ipairs(space.names) do
    local values = space.values[name]
    moves.axes[#moves.axes + 1] = #values > 1 and axis_of(name, values) or nil
    moves.template[name] = values[1]
    moves.repairs = moves.repairs and #values <= REPAIRED_VALUES
  end
  return setmetatable(moves, Moves)
end

---@param axis Axis
---@param value any
---@return any[] others that one move reaches, the nearest first
function Moves.steps(axis, value)
  local steps, place, stride = {}, axis.place[value] or 0, 1
  local growth = axis.ordered and #axis.values > FEW_VALUES and STRIDES or 1
  while stride <= #axis.values do
    steps[#steps + 1] = axis.values[place + stride]
    steps[#steps + 1] = axis.values[place - stride]
    stride = math.max(stride + 1, math.floor(stride * growth))
  end
  return steps
end

---@param config Config
---@return Config point with a value for every parameter
function Moves:completed(config)
  local point = {}
  for name, value in pairs(self.template) do
    point[name] = config[name] or value
  end
  return point
end

--- With one parameter changed, and others too if a constraint asks for it.
---@param config Config
---@param name string
---@param value any
---@return Config?
function Moves:changed(config, name, value)
  local point = self:completed(config)
  point[name] = value
  return self.space:admit(point)
    or self.repairs and self.space:nearest(point, { [name] = value }, REPAIR_EFFORT)
    or nil
end

---@param config Config
---@return Config[] neighbours one move away; for each parameter, the furthest first
function Moves:around(config)
  local neighbours = {}
  for _, axis in ipairs(self.axes) do
    local now = config[axis.name]
    local steps = now and Moves.steps(axis, now) or {}
    for index = #steps, 1, -1 do
      neighbours[#neighbours + 1] = self:changed(config, axis.name, steps[index])
    end
  end
  return neighbours
end

--- After random moves, of which the short ones are likelier.
---@param config Config
---@param count integer
---@param random Random
---@return Config? nil when the result breaks a constraint
function Moves:varied(config, count, random)
  local point = self:completed(config)
  for _ = 1, #self.axes > 0 and count or 0 do
    local axis = random:pick(self.axes)
    local steps = Moves.steps(axis, point[axis.name])
    local reach = axis.ordered and random:integer(#steps) or #steps
    point[axis.name] = steps[random:integer(math.min(reach + 1, #steps))]
  end
  return self.space:admit(point)
end

return Moves
