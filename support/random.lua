-- A seeded generator with a state of its own (SplitMix64), alike on every machine.

---@class Random
---@field private state integer
local Random = {}
Random.__index = Random

---@param seed integer
---@return Random
function Random.new(seed)
  return setmetatable({ state = seed }, Random)
end

---@return integer bits all 64
function Random:bits()
  local mixed = self.state + 0x9e3779b97f4a7c15
  self.state = mixed
  mixed = (mixed ~ mixed >> 30) * 0xbf58476d1ce4e5b9
  mixed = (mixed ~ mixed >> 27) * 0x94d049bb133111eb
  return mixed ~ mixed >> 31
end

---@return number fraction from 0 up to, but without, 1
function Random:uniform()
  return (self:bits() >> 11) * 0x1p-53
end

---@param last integer
---@return integer whole from 1 to `last`
function Random:integer(last)
  return (self:bits() >> 1) % last + 1
end

---@return number deviate of mean 0 and variance 1
function Random:normal()
  return math.sqrt(-2 * math.log(1 - self:uniform())) * math.cos(2 * math.pi * self:uniform())
end

---@generic T
---@param list T[] not empty
---@return T
function Random:pick(list)
  return list[self:integer(#list)]
end

---@generic T
---@param list T[]
---@return T[] shuffled a new list
function Random:shuffled(list)
  local shuffled = {}
  for index, item in ipairs(list) do
    local place = self:integer(index)
    shuffled[index] = shuffled[place]
    shuffled[place] = item
  end
  return shuffled
end

return Random
