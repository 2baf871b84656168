-- The NB and grid of a five-minute tune against a sweep of them, by complete solves.
local bench = require("tests.bench.bench")
local hpl_space = require("search.hpl.space")
local layouts = require("search.machine.layouts")
local statistics = require("support.statistics")
local tables = require("support.tables")

local N, LEADERS, ROUNDS = 12000, 2, 3
local BLOCK_SIZES = tables.range(96, 384, 32)

local solver, chosen = bench.solver()

local function solve(settings)
  local shape =
    { n = N, nb = settings.nb, p = settings.p, q = settings.q, layout = settings.layout }
  return bench.hpl(solver, tables.merge(chosen, shape))[1]
end

local sweep = {}
for _, nb in ipairs(BLOCK_SIZES) do
  for _, layout in ipairs(layouts.distinct(bench.machine)) do
    for _, grid in ipairs(hpl_space.grids(#layout.ranks)) do
      table.insert(sweep, solve({ nb = nb, p = grid[1], q = grid[2], layout = layout.name }))
    end
  end
end

-- The best of many single runs is a lucky one, so the leaders are timed again beside the choice.
local entrants = tables.join({ chosen }, tables.first(bench.fastest_first(sweep), LEADERS))
entrants = tables.distinct(entrants, bench.shape)
local rates = tables.map(entrants, function()
  return {}
end)
for _ = 1, ROUNDS do
  for index, entrant in ipairs(entrants) do
    table.insert(rates[index], solve(entrant).gflops)
  end
end
local medians = tables.map(rates, statistics.median)
for index, entrant in ipairs(entrants) do
  local role = index == 1 and "chosen" or ("a leader of %d"):format(#sweep)
  bench.note("%s: %s: %.1f GFLOP/s", role, bench.shape(entrant), medians[index])
end
local ratio = medians[1] / statistics.spread(medians)[2]
bench.target("NB and grid at N = 12000", ("%.3f x the best"):format(ratio), "0.98 x", ratio >= 0.98)
