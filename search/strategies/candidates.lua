-- The configurations that the surrogate chooses among, each encoded once.
local tables = require("support.tables")

---@class Candidate
---@field config Config
---@field id integer
---@field point string

---@class Candidates
---@field private ledger Ledger
---@field private encoding Encoding
---@field private pool Candidate[] random ones
---@field private neighbourhoods table<integer, Candidate[]> those of the last few centres
---@field private remembered integer how many neighbours they hold
local Candidates = {}
Candidates.__index = Candidates

local POOL, FRESH = 2000, 40 -- its size, and how much each look at it adds until then
local MAX_REMEMBERED = 10000

---@param ledger Ledger
---@param encoding Encoding
---@return Candidates
function Candidates.new(ledger, encoding)
  local fields = { ledger = ledger, encoding = encoding, pool = {} }
  fields.neighbourhoods, fields.remembered = {}, 0
  return setmetatable(fields, Candidates)
end

---@param config Config
---@return Candidate
function Candidates:of(config)
  return { config = config, id = self.ledger:id(config), point = self.encoding:point(config) }
end

---@param centre Config
---@return Candidate[] one move away, free or not
function Candidates:around(centre)
  local id = self.ledger:id(centre)
  if not self.neighbourhoods[id] then
    if self.remembered > MAX_REMEMBERED then
      self.neighbourhoods, self.remembered = {}, 0
    end
    self.neighbourhoods[id] = tables.map(self.ledger.moves:around(centre), function(config)
      return self:of(config)
    end)
    self.remembered = self.remembered + #self.neighbourhoods[id]
  end
  return self.neighbourhoods[id]
end

---@param count integer
---@return Candidate[] at most so many from anywhere in the space, free or not
function Candidates:anywhere(count)
  local pool = self.pool
  for _ = 1, #pool < POOL and FRESH or 1 do
    local place = #pool < POOL and #pool + 1 or self.ledger.random:integer(POOL)
    pool[place] = self:of(self.ledger.sample())
  end
  local start = self.ledger.random:integer(math.max(#pool - count + 1, 1))
  return table.move(pool, start, math.min(start + count - 1, #pool), 1, {})
end

return Candidates
