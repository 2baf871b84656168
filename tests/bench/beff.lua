-- The rings of b_eff against hpcc's, both with a rank on each core. A virtual machine's latency
-- jumps between runs, so ratios are taken round by round, and their median counts.
local bench = require("tests.bench.bench")
local hpcc = require("tests.bench.hpcc")
local run = require("tests.bench.pinned")
local statistics = require("support.statistics")
local tables = require("support.tables")

local ROUNDS, NOISE = 11, 1.05

if bench.machine.cores < 2 then
  return bench.note("b_eff needs two cores, and is left out")
end

local tuned = bench.tuned("beff", { "beff", "--budget", "30s", "--layout", "core" })

--- Returns our configuration, and the last round.
local function compare(figure, mode)
  local config = tables.merge(tuned["beff " .. figure .. " mpi"].config, { mode = mode })
  local rounds = tables.map(tables.range(1, ROUNDS), function()
    local rows, outcome = run("beff", config)
    local summary = hpcc.run({ n = 1000, sections = { "LatencyBandwidth" } })
    return { rows = rows, outcome = outcome, summary = summary }
  end)
  bench.note("ours, %s", tables.describe(config))
  for _, metric in ipairs({ figure, "random_" .. figure }) do
    local ours, theirs, ratios, row = {}, {}, {}, rounds[1].rows[metric]
    for index, round in ipairs(rounds) do
      ours[index], theirs[index] = round.rows[metric].value, round.summary[row.hpcc_key]
      ratios[index] = ours[index] / theirs[index]
    end
    local ratio = statistics.median(ratios)
    local shown = ("%.2f x hpcc (%.3g, %.3g %s)"):format(
      ratio,
      statistics.median(ours),
      statistics.median(theirs),
      row.unit
    )
    local met = (row.better == "lower" and ratio or 1 / ratio) <= NOISE
    bench.target("b_eff ring " .. metric:gsub("_", " "), shown, "no worse, within 5%", met)
  end
  return config, rounds[ROUNDS]
end

compare("latency", "latency")
local config, usual = compare("bandwidth", "mpi")

-- Messages of 2 MB stay in the cache, and those of 20 MB may not.
local rows, outcome = run("beff", tables.merge(config, { n = 10 * config.n }))
local time = 10 * usual.rows.bandwidth.value / rows.bandwidth.value
local memory = outcome.max_rss_bytes / usual.outcome.max_rss_bytes
local shown = ("%.1f x time, %.1f x memory"):format(time, memory)
bench.target(
  "b_eff with 10 x the bytes",
  shown,
  "linear, but for the cache",
  time <= 40 and memory <= 11
)
