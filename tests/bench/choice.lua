-- The NB and grid of a five-minute tune against a sweep of them, by complete solves in turns.
local bench = require("tests.bench.bench")
local grids = require("support.grids")
local layouts = require("search.machine.layouts")
local tables = require("support.tables")
local turns = require("tests.bench.turns")

local N, LEADERS, ROUNDS = 12000, 3, 3
local BLOCK_SIZES = tables.range(96, 384, 32)

local solver, chosen = bench.solver()

--- Each one's row, with its rate as a share of the choice's in the same turns.
local function beside_the_choice(candidates)
  local results = turns.run(tables.map(tables.join({ chosen }, candidates), function(settings)
    local shape = { nb = settings.nb, p = settings.p, q = settings.q, layout = settings.layout }
    return turns.hpl(solver, tables.merge(chosen, shape, { n = N }))
  end))
  return tables.map(tables.range(2, #results), function(index)
    return tables.merge(
      results[index][1],
      { gflops = results[index][1].gflops / results[1][1].gflops }
    )
  end)
end

-- Timed against itself, the choice would lose as often as not.
local function is_another(candidate)
  return bench.shape(candidate) ~= bench.shape(chosen)
end

local sweep = {}
for _, layout in ipairs(layouts.distinct(bench.machine)) do
  for _, grid in ipairs(grids.of(#layout.ranks)) do
    local candidates = tables.map(BLOCK_SIZES, function(nb)
      return { nb = nb, p = grid[1], q = grid[2], layout = layout.name }
    end)
    sweep = tables.join(sweep, beside_the_choice(tables.filter(candidates, is_another)))
  end
end

-- The best of many single runs is a lucky one, so the leaders are timed again.
local leaders = tables.first(bench.fastest_first(sweep), LEADERS)
local shares = bench.medians(tables.map(tables.range(1, ROUNDS), function()
  return tables.field(beside_the_choice(leaders), "gflops")
end))
for index, leader in ipairs(leaders) do
  leader.gflops = shares[index]
end
local best = bench.fastest_first(leaders)[1]
bench.note("chosen: %s; best of %d others: %s", bench.shape(chosen), #sweep, bench.shape(best))
bench.ratio("NB and grid at N = 12000", 1 / best.gflops, "the best other", 0.98)
