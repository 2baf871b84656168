-- What every strategy keeps: which configurations are taken, and what came of them.
local Random = require("support.random")

---@class Observation
---@field config Config
---@field merit number 0 for a failure

---@class Ledger
---@field space Space
---@field random Random
---@field history Observation[] in order
---@field leaders Observation[] the best few that passed, best first
---@field private codes table<any, integer>[] by parameter and value
---@field private taken table<integer, boolean>
---@field private walk fun(): Config?
local Ledger = {}
Ledger.__index = Ledger

local MAX_LEADERS = 100
local DRAWS = 30 -- misses, before the rest of the space is gone through in order

---@param space Space
---@param seed integer
---@return Ledger
function Ledger.new(space, seed)
  local coder, codes = Random.new(0), {}
  local function new_code(known, value)
    known[value] = coder:bits()
    return known[value]
  end
  for index in ipairs(space.names) do
    codes[index] = setmetatable({}, { __index = new_code })
  end
  local ledger = { space = space, random = Random.new(seed), codes = codes, walk = space:each() }
  ledger.history, ledger.leaders, ledger.taken = {}, {}, {}
  return setmetatable(ledger, Ledger)
end

--- A 64-bit hash, which is many times cheaper than Space.key.
---@param config Config
---@return integer
function Ledger:id(config)
  local id, names, codes = 0, self.space.names, self.codes
  for index = 1, #names do
    local value = config[names[index]]
    id = value and id + codes[index][value] or id
  end
  return id
end

---@param config Config
function Ledger:take(config)
  self.taken[self:id(config)] = true
end

---@param config Config
---@return boolean
function Ledger:is_new(config)
  return not self.taken[self:id(config)]
end

---@param config Config
---@param merit? number
function Ledger:record(config, merit)
  local observation, leaders = { config = config, merit = merit or 0 }, self.leaders
  self.history[#self.history + 1] = observation
  local place = #leaders + 1
  while merit and place > 1 and leaders[place - 1].merit < merit do
    place = place - 1
  end
  if merit and place <= MAX_LEADERS then
    table.insert(leaders, place, observation)
    leaders[MAX_LEADERS + 1] = nil
  end
end

--- The next free configuration in the space's own order. The caller must take it.
---@return Config? nil when the space is used up
function Ledger:next_in_order()
  for config in self.walk do
    if self:is_new(config) then
      return config
    end
  end
  self.walk = function() end
  return nil
end

--- A free configuration at random. The caller must take it.
---@return Config? nil when the space is used up
function Ledger:draw()
  for _ = 1, DRAWS do
    local config = self.space:sample(self.random)
    if config and self:is_new(config) then
      return config
    end
  end
  return self:next_in_order()
end

return Ledger
