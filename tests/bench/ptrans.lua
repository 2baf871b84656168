-- PTRANS against hpcc's, both with a rank on each core, and hpcc on its best block and grid.
-- hpcc's summary has the slowest of five runs; the fastest counts here, against our median.
local bench = require("tests.bench.bench")
local grids = require("support.grids")
local hpcc = require("tests.bench.hpcc")
local run = require("tests.bench.pinned")
local statistics = require("support.statistics")
local tables = require("support.tables")

local ROUNDS, TARGET = 3, 1.5
local BLOCKS = { 16, 32, 64, 128, 256 }

--- Times are printed to a hundredth of a second, and rates as the least so far. Both bound a run's.
local function peer_rate(n, choice)
  local summary, output = hpcc.run(tables.merge(choice, { n = 2 * n, sections = { "PTRANS" } }))
  local best = 0
  for seconds, least in output:gmatch("\nWALL[ %d]+ (%d+%.%d+) PASSED +(%S+)") do
    best = math.max(best, tonumber(least), 8e-9 * n ^ 2 / (tonumber(seconds) + 0.005))
  end
  assert(best > 0, output)
  return best, summary.PTRANS_GBs
end

--- The two fastest blocks and grids at a smaller size.
local function peer_choices(n)
  local choices = {}
  for _, grid in ipairs(tables.first(grids.of(bench.machine.cores), 2)) do
    for _, nb in ipairs(BLOCKS) do
      local choice = { nb = nb, p = grid[1], q = grid[2] }
      table.insert(choices, tables.merge(choice, { rate = peer_rate(n // 2, choice) }))
    end
  end
  return tables.first(
    tables.ranked(choices, function(choice)
      return choice.rate
    end),
    2
  )
end

local tuned = bench.tuned("ptrans", { "ptrans", "--budget", "40s", "--layout", "core" })
local config = tuned["ptrans ptrans mpi"].config
local choices, ours, theirs = peer_choices(config.n), {}, { {}, {} }
local resident
for round = 1, ROUNDS do
  local rows, outcome = run("ptrans", config)
  ours[round], resident = rows.ptrans.value, outcome.max_rss_bytes
  for index, choice in ipairs(choices) do
    theirs[index][round], choice.summary = peer_rate(config.n, choice)
  end
end

local rate, peer = statistics.median(ours), 0
bench.note("ours, %s: %.2f GB/s", tables.describe(config), rate)
for index, choice in ipairs(choices) do
  local own, format =
    statistics.median(theirs[index]), "hpcc, NB %d, %d x %d: %.2f (its summary: %.2f)"
  bench.note(format, choice.nb, choice.p, choice.q, own, choice.summary)
  peer = math.max(peer, own)
end
bench.ratio("PTRANS at n = " .. config.n, rate / peer, "hpcc", TARGET)

local larger = math.floor(math.sqrt(math.min(10 * config.n ^ 2, bench.machine.memory_bytes / 32)))
local rows, outcome = run("ptrans", tables.merge(config, { n = larger }))
local elements = (larger / config.n) ^ 2
local time, memory = elements * rate / rows.ptrans.value, outcome.max_rss_bytes / resident
bench.target(
  ("PTRANS with %.1f x the elements"):format(elements),
  ("%.1f x time, %.1f x memory"):format(time, memory),
  "linear",
  time <= 1.5 * elements and memory <= 1.1 * elements
)
