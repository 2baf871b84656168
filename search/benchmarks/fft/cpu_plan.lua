-- What the C template of the FFT is told: a configuration, fitted to its size and ranks.
local fft = require("search.benchmarks.fft.rules")
local kernel = require("generator.kernel")
local powers = require("support.powers")
local stages = require("search.benchmarks.fft.stages")
local tables = require("support.tables")

local plan = {}

--- Of the matrix that the points are seen as.
---@param config Config
---@param ranks integer
---@return integer
function plan.rows(config, ranks)
  local points, least = config.length or config.n, fft.LEAST_OWN * ranks
  local wanted = 1 << (powers.log2(points) // 2 + config.aspect)
  return math.max(least, math.min(wanted, points // least))
end

---@param name string
---@param points integer of a column
---@param config Config
---@param write_radix integer
---@return table pass its stages: as it reads, in the cache, and as it writes
local function pass(name, points, config, write_radix)
  local read = math.min(config.read_radix, points)
  local write = math.min(write_radix, points // read)
  local between = stages.between(read, points // write, config.radix)
  for _, stage in ipairs(between) do
    stage.name = name .. "_" .. stage.points
  end
  return {
    name = name,
    points = points,
    read = { radix = read, part = 1, points = read },
    stages = between,
    write = { name = name .. "_last", radix = write, part = points // write, points = points },
  }
end

---@param config Config
---@param ranks integer that share one transform
---@return table<string, any>
function plan.values(config, ranks)
  local points, rows = config.length or config.n, plan.rows(config, ranks)
  local first = pass("first", rows, config, 1)
  local second = pass("second", points // rows, config, config.write_radix)
  first.fetches = config.prefetch ~= "none"
  -- A batch's second pass reads what the first has just left in the cache.
  second.fetches = first.fetches and not config.length
  local all = tables.join(
    { first.read, second.read },
    first.stages,
    second.stages,
    { second.write }
  )
  local fine = math.max(fft.LEAST_OWN, 1 << (powers.log2(rows) // 2))
  local shown = tables.merge(config)
  shown.layout, shown.exchange = nil, nil
  return tables.merge(kernel.values(shown), {
    points = points,
    batched = config.length ~= nil,
    ranks = ranks,
    passes = { first, second },
    radices = stages.radices(all),
    twiddled_stages = tables.filter(all, function(stage)
      return stage.radix > 1 and stage.part > 1
    end),
    width = math.min(config.width, rows // ranks, points // rows // ranks),
    fine = config.twiddles == "table" and rows or fine,
    streams = config.stores == "nontemporal",
    reversed = stages.reversed,
  })
end

return plan
