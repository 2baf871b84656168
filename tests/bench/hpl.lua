-- The built-in solver against the HPL in hpcc, on hpcc's best library, NB and grid. hpcc gets a
-- rank for each core, since it threads neither its panels nor its swaps. All that are compared
-- take turns on the machine, every half second.
local bench = require("tests.bench.bench")
local grids = require("support.grids")
local hpcc = require("tests.bench.hpcc")
local peers = require("tests.bench.peers")
local statistics = require("support.statistics")
local tables = require("support.tables")
local turns = require("tests.bench.turns")

local SIZES = {
  { n = 8000, target = 1.15, solves = 3 },
  { n = 12000, target = 1.0, solves = 1 },
  { n = 20000, target = 1.1, solves = 1, of_dgemm = 0.92 },
}
local BLOCK_SIZES = { 96, 128, 192, 256, 384 }
local SQUARE = 3000

local solver, config = bench.solver()

local function mean_rate(rows)
  return statistics.harmonic_mean(tables.field(rows, "gflops"))
end

local function solves(launch, settings, size)
  local sizes = tables.map(tables.range(1, size.solves), function()
    return size.n
  end)
  return turns.hpl(launch, tables.merge(settings, { n = sizes }))
end

--- Runs hpcc's settings in turns, beside other entrants. Returns the settings with their rates,
--- fastest first, and the others' results.
local function contest(candidates, size, others)
  local entrants = tables.map(candidates, function(settings)
    return solves(hpcc.hpl_on(settings.library), settings, size)
  end)
  local results = turns.run(tables.join(others, entrants))
  local rated = tables.map(tables.range(1, #candidates), function(index)
    return tables.merge(candidates[index], { gflops = mean_rate(results[#others + index]) })
  end)
  return bench.fastest_first(rated), results
end

--- One choice at a time, at the smallest size. Returns the settings for the two best NB.
local function best_of_hpcc()
  local shapes = tables.first(grids.of(bench.machine.cores), 2)
  local leaders = { { nb = 192, p = shapes[1][1], q = shapes[1][2], layout = "core" } }
  local function choose(values, change)
    local candidates = tables.map(values, function(value)
      return tables.merge(leaders[1], change(value))
    end)
    leaders = contest(candidates, { n = SIZES[1].n, solves = 1 }, {})
  end
  choose(peers, function(library)
    return { library = library }
  end)
  choose(shapes, function(grid)
    return { p = grid[1], q = grid[2] }
  end)
  choose(BLOCK_SIZES, function(nb)
    return { nb = nb }
  end)
  return tables.first(leaders, 2)
end

--- As many flops as the solve.
local function own_dgemm(n)
  local _, folder = bench.tuned_kernels()
  local calls = math.ceil((n / SQUARE) ^ 3 / 3)
  return turns.dgemm(folder .. "/libflopsmith_blas.so", { SQUARE, SQUARE, SQUARE }, calls)
end

local leaders = best_of_hpcc()
for _, size in ipairs(SIZES) do
  -- A larger problem never wants a smaller block.
  local larger = tables.merge(leaders[1], { nb = math.max(256, leaders[2].nb) })
  local candidates =
    tables.distinct({ leaders[1], size.n > SIZES[1].n and larger or leaders[2] }, bench.shape)
  local ours = { solves(solver, config, size), size.of_dgemm and own_dgemm(size.n) or nil }
  local rated, results = contest(candidates, size, ours)
  local best, rate = rated[1], mean_rate(results[1])
  bench.note("ours, %s: %.1f GFLOP/s", bench.shape(config), rate)
  bench.note("hpcc, %s, %s: %.1f", best.library.name, bench.shape(best), best.gflops)
  local ratio = rate / best.gflops
  local what, target = "HPL at N = " .. size.n, ("%.2f x"):format(size.target)
  bench.target(what, ("%.3f x hpcc"):format(ratio), target, ratio >= size.target)
  if size.of_dgemm then
    local share = rate / statistics.harmonic_mean(results[2])
    bench.target(what, ("%.1f%% of our DGEMM"):format(100 * share), "92%", share >= size.of_dgemm)
  end
end
