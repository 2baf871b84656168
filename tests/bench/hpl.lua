-- The built-in solver against the HPL in hpcc, on hpcc's best library, layout, NB and grid.
-- hpcc cannot skip its other tests, so our solves come before and after its launch. Its best run
-- is compared with our median.
local bench = require("tests.bench.bench")
local duel = require("tests.bench.duel")
local files = require("support.files")
local hpl_space = require("search.hpl.space")
local layouts = require("search.machine.layouts")
local peers = require("tests.bench.peers")
local statistics = require("support.statistics")
local tables = require("support.tables")

local SCREENING_N = 3000
local SIZES = {
  { n = 8000, target = 1.15, keep = 3, solves = 3 },
  { n = 12000, target = 1.0, keep = 2, solves = 2 },
  { n = 20000, target = 1.1, keep = 1, solves = 1, of_dgemm = 0.92 },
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
  return bench.fastest_first(rows)
end

local function screen()
  local rows = {}
  for _, library in ipairs(peers) do
    for _, layout in ipairs(layouts.distinct(bench.machine)) do
      local grids = tables.first(hpl_space.grids(#layout.ranks), 3)
      local options = { n = SCREENING_N, nb = { 96, 128, 192 }, layout = layout.name }
      options.p, options.q = tables.field(grids, 1), tables.field(grids, 2)
      local best = run_hpcc(library, options)[1]
      bench.note("hpcc, N = 3000, %s, %s: %.1f", library.name, bench.shape(best), best.gflops)
      table.insert(rows, best)
    end
  end
  return bench.fastest_first(rows)[1]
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

local best, block_sizes = screen(), { 96, 128, 160, 192, 224, 256, 384 }
for _, size in ipairs(SIZES) do
  local before = solves(size)
  local options = { n = size.n, nb = block_sizes, p = best.p, q = best.q, layout = best.layout }
  local rows = run_hpcc(best.library, options)
  local rates = tables.join(before, solves(size))
  local rate, spread = statistics.median(rates), statistics.spread(rates)
  bench.note(
    "ours, %s: %.1f GFLOP/s (%.1f to %.1f)",
    bench.shape(config),
    rate,
    table.unpack(spread)
  )
  bench.note("hpcc, %s, %s: %.1f", best.library.name, bench.shape(rows[1]), rows[1].gflops)
  local ratio = rate / rows[1].gflops
  local what, target = "HPL at N = " .. size.n, ("%.2f x"):format(size.target)
  bench.target(what, ("%.3f x hpcc"):format(ratio), target, ratio >= size.target)
  if size.of_dgemm then
    local share = rate / own_dgemm_rate()
    bench.target(what, ("%.1f%% of our DGEMM"):format(100 * share), "92%", share >= size.of_dgemm)
  end
  -- A larger problem never wants a smaller block, so one larger than the leaders stays in.
  local leaders = tables.field(tables.first(rows, size.keep), "nb")
  block_sizes = tables.distinct(tables.join(leaders, { 256 }))
end
