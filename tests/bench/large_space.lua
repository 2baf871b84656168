-- Searches a constrained space of 10^9 points. Prints the CPU seconds to the first proposal, the
-- peak megabytes and the best merit (of 1). It is a process, so that the memory is the search's.
require("tests.support.host")
local Space = require("search.engine.space")
local strategies = require("search.strategies.all")
local tables = require("support.tables")

local NAMES, TRIALS = { "a", "b", "c", "d", "e", "f", "g", "h", "i" }, 400

local CONSTRAINTS = {
  dense = {
    fits = function(c)
      return c.a * c.b * c.c <= 200
    end,
    divides = function(c)
      return (c.d * c.e) % c.f == 0 and c.g < c.h + 2
    end,
  },
  -- One point in 20,000 is valid.
  sparse = {
    ascends = function(c)
      for index = 2, #NAMES do
        if c[NAMES[index]] < c[NAMES[index - 1]] then
          return false
        end
      end
      return true
    end,
  },
}

local function merit(config)
  local distance = 0
  for index, peak in ipairs({ 2, 3, 3, 5, 6, 6, 7, 9, 10 }) do
    distance = distance + (config[NAMES[index]] - peak) ^ 2
  end
  return 1 / (1 + distance / 20)
end

local parameters = tables.map(NAMES, function(name)
  return { name, tables.range(1, 10) }
end)
local declaration = { name = "large", parameters = parameters, constraints = CONSTRAINTS[arg[1]] }
local strategy = strategies.new("auto", Space.new(declaration, nil, {}), { evaluations = TRIALS })
local first, best = nil, 0
for _ = 1, TRIALS do
  local config = strategy.propose()
  first, best = first or os.clock(), math.max(best, merit(config))
  strategy.observe(config, merit(config))
end
local status = assert(io.open("/proc/self/status")):read("a")
print(first, tonumber(status:match("VmHWM:%s*(%d+)")) / 1024, best)
