-- What every strategy keeps: which configurations are taken, and what came of them.
local Moves = require("search.strategies.moves")
local Random = require("support.random")

---@class Observation
---@field config Config
---@field merit number 0 for a failure

---@class Ledger
---@field space Space
---@field random Random
---@field moves Moves
---@field sample fun(): Config at random, free or not
---@field first? Config the first that was taken
---@field count integer of those taken
---@field gave_up? boolean some may be left, but they are too hard to find
---@field history Observation[] in order
---@field leaders Observation[] the best few that passed, best first
---@field private codes table<any, integer>[] by parameter and value
---@field private taken table<integer, boolean>
---@field private walk? fun(): Config?, boolean? nil once it has ended
local Ledger = {}
Ledger.__index = Ledger

local MAX_LEADERS = 100
local DRAWS = 30 -- After this many taken draws, the rest of the space is gone through in order.
local LAST_DRAWS = 200 -- After this many more, a space that cannot be gone through is used up.
local LONGEST_REPETITION = 200000 -- The walk gives up after this many taken points in a row.
local HOPELESS = 10 -- After this many failed samples in a row, the space is no longer asked.
local WANDER_ATTEMPTS, MOST_MOVES = 200, 3

--- Gives random valid configurations. Where those are too rare to be hit, it wanders from one to
--- the next.
---@param moves Moves
---@param random Random
---@return fun(): Config
local function sampler(moves, random)
  local space, misses, last = moves.space, 0, nil
  return function()
    local config = misses < HOPELESS and space:sample(random) or nil
    misses = config and 0 or misses + 1
    last = config or last or assert(space:nearest({}))
    for _ = 1, config and 0 or WANDER_ATTEMPTS do
      config = moves:varied(last, random:integer(MOST_MOVES), random)
      if config then
        break
      end
    end
    last = config or last
    return last
  end
end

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
  local random, moves = Random.new(seed), Moves.new(space)
  return setmetatable({
    space = space,
    random = random,
    moves = moves,
    sample = sampler(moves, random),
    count = 0,
    history = {},
    leaders = {},
    codes = codes,
    taken = {},
    walk = space:each(),
  }, Ledger)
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
  self.taken[self:id(config)], self.count = true, self.count + 1
  if not self.first then
    self.first, self.moves.template = config, self.moves:completed(config)
  end
end

---@param id integer
---@return boolean
function Ledger:is_taken(id)
  return self.taken[id] or false
end

---@param config? Config
---@return Config? config if it is not taken
function Ledger:free(config)
  return config and not self.taken[self:id(config)] and config or nil
end

--- The first free configuration that `make` returns in so many calls.
---@param attempts integer
---@param make fun(attempt: integer): Config?
---@return Config?
function Ledger:first_free(attempts, make)
  for attempt = 1, attempts do
    local config = self:free(make(attempt))
    if config then
      return config
    end
  end
  return nil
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

--- Iterates over the results that have come in since the iterator was last run to its end.
---@return fun(): Observation?
function Ledger:news()
  local read = 0
  return function()
    local observation = self.history[read + 1]
    read = observation and read + 1 or read
    return observation
  end
end

--- The next free configuration in the space's own order. The caller must take it.
---@return Config?
function Ledger:next_in_order()
  for _ = 1, self.walk and self.count + LONGEST_REPETITION or 0 do
    local config, gave_up = self.walk()
    if not config then
      self.walk, self.gave_up = nil, gave_up
      return nil
    elseif self:free(config) then
      return config
    end
  end
  self.walk, self.gave_up = nil, self.gave_up or self.walk ~= nil
  return nil
end

--- A free configuration at random. The caller must take it.
---@return Config? nil when the space is used up
function Ledger:draw()
  return self:first_free(DRAWS, self.sample)
    or self:next_in_order()
    or self.gave_up and self:first_free(LAST_DRAWS, self.sample)
    or nil
end

return Ledger
