-- Configurations as the surrogate sees them: a column for each parameter, a level for each value.
local surrogate = require("host.surrogate")
local tables = require("support.tables")

---@class Encoding
---@field columns SurrogateLevel[][]
---@field private axes Axis[]
---@field private level_of table<any, integer>[] by column and value
local Encoding = {}
Encoding.__index = Encoding

--- Where there are more values, neighbours share a level, except for the powers of two.
local RESOLUTION = 48
--- The level of a parameter that a canonical form leaves out.
local ABSENT = 0
--- What is expected before any trial, in standard deviations of the results.
local ROUND_LEAD, STEP_COST, DISTANCE_COST = 0.5, 0.1, 0.7

---@param value any
---@return boolean
local function is_power_of_two(value)
  return math.type(value) == "integer" and value & (value - 1) == 0
end

--- Halfway between the value's rank and its logarithm, from 0 to 1.
---@param axis Axis
---@param place integer
---@return number
local function position_of(axis, place)
  local values, by_rank = axis.values, (place - 1) / (#axis.values - 1)
  if not axis.ordered then
    return 0
  elseif #values == 2 then
    return by_rank / 2 -- A switch seldom matters as much as the two ends of a range.
  end
  local span = values[1] > 0 and math.log(values[#values] / values[1]) or 0
  local has_span = span > 0 and span < math.huge
  return has_span and (by_rank + math.log(values[place] / values[1]) / span) / 2 or by_rank
end

--- Hardware comes in powers of two, so they start with a small lead where they are the exception.
---@param axis Axis
---@return fun(place: integer): number
local function favouring_round(axis)
  local lead = ROUND_LEAD * (1 - #tables.filter(axis.values, is_power_of_two) / #axis.values)
  return function(place)
    return is_power_of_two(axis.values[place]) and lead or 0
  end
end

---@param axis Axis
---@param guessed integer the place of the guess's value
---@return fun(place: integer): number
local function favouring_guess(axis, guessed)
  return function(place)
    local gap = math.abs(position_of(axis, place) - position_of(axis, guessed))
    return place == guessed and 0 or -STEP_COST - DISTANCE_COST * (axis.ordered and gap or 0.5)
  end
end

---@param axis Axis
---@param prior_of fun(place: integer): number
---@return SurrogateLevel[] levels
---@return table<any, integer> level_of
local function column_of(axis, prior_of)
  local levels, level_of = { { position = 0, kind = 0, prior = 0 } }, {}
  local last_group
  for place, value in ipairs(axis.values) do
    local is_round = is_power_of_two(value)
    local group = axis.ordered and is_round and -place or place * RESOLUTION // #axis.values
    if group ~= last_group then
      local position, kind = position_of(axis, place), is_round and 1 or 0
      table.insert(levels, { position = position, kind = kind, prior = prior_of(place) })
    end
    level_of[value], last_group = #levels - 1, group
  end
  return levels, level_of
end

--- Parameters beyond the surrogate's width are left out; the influential ones come first.
---@param axes Axis[]
---@param guess? Config values near its own are expected to be good
---@return Encoding
function Encoding.new(axes, guess)
  local encoding = { axes = tables.first(axes, surrogate.MAX_COLUMNS), columns = {}, level_of = {} }
  for index, axis in ipairs(encoding.axes) do
    local guessed = guess and axis.place[guess[axis.name]]
    local prior_of = guessed and favouring_guess(axis, guessed) or favouring_round(axis)
    encoding.columns[index], encoding.level_of[index] = column_of(axis, prior_of)
  end
  return setmetatable(encoding, Encoding)
end

---@param config Config
---@return string
function Encoding:point(config)
  local bytes, axes, level_of = {}, self.axes, self.level_of
  for index = 1, #axes do
    bytes[index] = level_of[index][config[axes[index].name]] or ABSENT
  end
  return string.char(table.unpack(bytes))
end

--- What is expected of a point before any trial.
---@param point string
---@return number
function Encoding:prior(point)
  local prior = 0
  for index, levels in ipairs(self.columns) do
    prior = prior + levels[point:byte(index) + 1].prior
  end
  return prior
end

return Encoding
