-- RandomAccess against hpcc's on tables of the same size, with hpcc in the pages that suit it.
local bench = require("tests.bench.bench")
local hpcc = require("tests.bench.hpcc")
local run = require("tests.bench.pinned")
local statistics = require("support.statistics")
local tables = require("support.tables")

local ROUNDS = 3
local GROWTH = 8 -- the power of two nearest to ten
local PAGES = { { GLIBC_TUNABLES = "glibc.malloc.hugetlb=1" }, {} }
local MODES = {
  single = { section = "SingleRandomAccess", size = "RandomAccess_N", ranks = 1, target = 1.5 },
  mpi = { section = "MPIRandomAccess", size = "MPIRandomAccess_N", target = 2 },
}

local options = { "randomaccess", "--budget", "40s", "--set", "mode=single,mpi" }
local tuned = bench.tuned("randomaccess", options)

local function config_of(mode)
  return tables.merge(tuned["randomaccess updates " .. mode].config, { mode = mode })
end

local function peer_rate(mode, env)
  local peer, n = MODES[mode], config_of(mode).n
  local grid = { p = peer.ranks, q = peer.ranks }
  local summary =
    hpcc.run(tables.merge(grid, { n = hpcc.order(n, 1), sections = { peer.section }, env = env }))
  assert(summary[peer.size] == n, "hpcc chose another size")
  return summary[peer.section .. "_GUPs"]
end

local pages = tables.ranked(PAGES, function(env)
  return peer_rate("single", env)
end)[1]

local rate, memory
for _, mode in ipairs({ "single", "mpi" }) do
  local ours, theirs = {}, {}
  for round = 1, ROUNDS do
    local rows, outcome = run("randomaccess", config_of(mode))
    ours[round], memory = rows.updates.value, outcome.max_rss_bytes
    theirs[round] = peer_rate(mode, pages)
  end
  rate = statistics.median(ours)
  local peer, target = statistics.median(theirs), MODES[mode].target
  bench.note("%.4f GUP/s; hpcc %.4f%s", rate, peer, next(pages) and ", in huge pages" or "")
  bench.ratio("RandomAccess, " .. mode, rate / peer, "hpcc", target)
end

-- Fewer updates hit a cache, so the time may grow somewhat faster than the table.
local config = config_of("mpi")
local growth = 16 * GROWTH * config.n <= bench.machine.memory_bytes and GROWTH or 2
local rows, outcome = run("randomaccess", tables.merge(config, { n = growth * config.n }))
local time, space = growth * rate / rows.updates.value, outcome.max_rss_bytes / memory
bench.target(
  ("RandomAccess with %d x the words"):format(growth),
  ("%.1f x time, %.1f x memory"):format(time, space),
  "linear",
  time <= 2 * growth and space <= 1.1 * growth
)
