-- How long a launch takes, learnt from earlier ones. Beyond its tests a launch has an overhead:
-- MPI's start, and in hpcc six other benchmarks, which grow with N and dwarf HPL.
local sizes = require("search.benchmarks.hpl.sizes")
local statistics = require("support.statistics")
local tables = require("support.tables")

local cost = {}

-- Each test generates its matrix twice and checks the solution, outside the time that it reports.
local SECONDS_PER_ENTRY = 40e-9

-- The part of the least overhead that is taken not to grow. Too little errs on the safe side.
local FIXED_SHARE = 0.75

-- Above the square, for hpcc's DGEMM and for tables that outgrow the caches.
local GROWTH = 2.3

---@param test Config with n
---@param rate number GFLOP/s
---@return number
local function test_seconds(test, rate)
  return sizes.seconds(test.n, rate) + SECONDS_PER_ENTRY * test.n ^ 2 / (test.p * test.q)
end

--- What a launch took beyond its tests.
---@param seconds number
---@param results Trial[] all of its tests, which passed
---@return number
function cost.overhead(seconds, results)
  local rest = seconds
  for _, result in ipairs(results) do
    rest = rest - test_seconds(result.config, result.value)
  end
  return math.max(rest, 0.05)
end

---@param trials Trial[] not empty
---@param n integer
---@return Trial[] those of the size that is nearest
local function nearest(trials, n)
  local size = tables.ranked(trials, function(result)
    return -math.abs(math.log(result.config.n / n))
  end)[1].config.n
  return tables.filter(trials, function(result)
    return result.config.n == size
  end)
end

---@param passed Trial[]
---@param n integer
---@return number
local function overhead_at(passed, n)
  local function overhead(result)
    return result.details.overhead
  end
  local timed = tables.filter(passed, overhead)
  local fixed = FIXED_SHARE * statistics.spread(tables.map(timed, overhead))[1]
  local near = nearest(timed, n)
  local ratio = n / near[1].config.n
  local growing = statistics.median(tables.map(near, overhead)) - fixed
  return fixed + growing * ratio ^ (ratio > 1 and GROWTH or 2)
end

--- One BLAS may be ten times slower than another, so a test is judged by its like.
---@param passed Trial[]
---@param test Config
---@return number
local function rate_of(passed, test)
  local alike = tables.filter(passed, function(result)
    return result.config.blas == test.blas and result.config.layout == test.layout
  end)
  return statistics.median(tables.field(nearest(#alike > 0 and alike or passed, test.n), "value"))
end

---@param passed Trial[] at least one has details.overhead
---@param tests Config[] of one launch
---@return number seconds
function cost.launch(passed, tests)
  local test = tests[1]
  return overhead_at(passed, test.n) + #tests * test_seconds(test, rate_of(passed, test))
end

return cost
