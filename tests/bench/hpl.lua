-- The built-in solver against the HPL in hpcc, on hpcc's best library, NB and grid. hpcc gets a
-- rank for each core, since it threads neither its panels nor its swaps. HPL is the last test of
-- its launch, and our solves follow at once. Its best run is compared with our median.
local bench = require("tests.bench.bench")
local duel = require("tests.bench.duel")
local files = require("support.files")
local hpl_space = require("search.hpl.space")
local peers = require("tests.bench.peers")
local statistics = require("support.statistics")
local tables = require("support.tables")

local SIZES = {
  { n = 8000, target = 1.15, keep = 2, solves = 3 },
  { n = 12000, target = 1.0, keep = 1, solves = 3 },
  { n = 20000, target = 1.1, keep = 1, solves = 2, of_dgemm = 0.92 },
}

local hpcc = assert(files.which("hpcc"), "hpcc is not installed")
local solver, config = bench.solver()

--- Rows of hpcc, fastest first, each with its library.
local function run_hpcc(library, options)
  local path = library.path
  local launch = { binary = hpcc, env = tables.merge(library.env, { LD_PRELOAD = path }) }
  local rows = bench.hpl(launch, options)
  for _, row in ipairs(rows) do
    row.library = library
  end
  return rows
end

local function solves(size)
  return tables.map(tables.range(1, size.solves), function()
    return bench.hpl(solver, tables.merge(config, { n = size.n }))[1].gflops
  end)
end

local function own_dgemm_rate()
  local _, folder = bench.tuned_kernels()
  local ours = { { path = folder .. "/libflopsmith_blas.so", env = {} } }
  local square, update = { 3000, 3000, 3000 }, { 8000, 8000, 256 }
  return math.max(duel(square, "node", 7, ours)[1].rate, duel(update, "node", 11, ours)[1].rate)
end

--- The smallest size chooses among the two libraries with the fastest DGEMM, and the grids.
local libraries = tables.first(
  tables.ranked(peers, function(library)
    return library.rate
  end),
  2
)
local grids = tables.first(hpl_space.grids(bench.machine.cores), 2)
local block_sizes = { 96, 128, 192, 256 }

for _, size in ipairs(SIZES) do
  local options = { n = size.n, nb = block_sizes, layout = "core" }
  options.p, options.q = tables.field(grids, 1), tables.field(grids, 2)
  local rows, rates = {}, {}
  for _, library in ipairs(libraries) do
    rows = bench.fastest_first(tables.join(rows, run_hpcc(library, options)))
    rates = tables.join(rates, solves(size))
  end
  local best = rows[1]
  libraries, grids = { best.library }, { { best.p, best.q } }
  local rate, spread = statistics.median(rates), statistics.spread(rates)
  bench.note(
    "ours, %s: %.1f GFLOP/s (%.1f to %.1f)",
    bench.shape(config),
    rate,
    table.unpack(spread)
  )
  bench.note("hpcc, %s, %s: %.1f", best.library.name, bench.shape(best), best.gflops)
  local ratio = rate / best.gflops
  local what, target = "HPL at N = " .. size.n, ("%.2f x"):format(size.target)
  bench.target(what, ("%.3f x hpcc"):format(ratio), target, ratio >= size.target)
  if size.of_dgemm then
    local share = rate / own_dgemm_rate()
    bench.target(what, ("%.1f%% of our DGEMM"):format(100 * share), "92%", share >= size.of_dgemm)
  end
  -- A larger problem never wants a smaller block, so the largest stays in.
  local leaders = tables.field(tables.first(rows, size.keep), "nb")
  block_sizes = tables.distinct(tables.join(leaders, { 256 }))
end
