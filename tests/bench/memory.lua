-- The solver's resident memory, beyond that of a launch which solves next to nothing.
local bench = require("tests.bench.bench")
local tables = require("support.tables")

local N = 12000

local solver, config = bench.solver()

--- The largest rank's, times the ranks: an upper bound.
local function resident(n)
  local _, outcome = bench.hpl(solver, tables.merge(config, { n = n }))
  return outcome.max_rss_bytes * config.p * config.q
end

local ratio = (resident(N) - resident(1)) / (8 * N ^ 2)
bench.note("%s, depth %d", bench.shape(config), config.depth)
bench.target("solver memory at N = 12000", ("%.3f x 8 N^2"):format(ratio), "1.1 x", ratio <= 1.1)
