-- The FFT against FFTW, planned with FFTW_MEASURE, and against hpcc. One tune serves every size.
local bench = require("tests.bench.bench")
local contest = require("tests.bench.fft_contest")
local tables = require("support.tables")

local ROUNDS, GROWTH_BITS = 3, 3
local PEERS = { { "fftw", "FFTW", 1 }, { "hpcc", "hpcc", 2 } }

--- Each mode, and the bits of its sizes.
local CASES = {
  { "single", { 20, 22, 24 } },
  { "node", { 20, 24 } },
  { "star", { 20 } },
  { "mpi", { 20, 24 } },
}

local arguments = { "fft", "--budget", "40s", "--layout", "core", "--set", "mode=single,mpi" }
local tuned = bench.tuned("fft", arguments)

local function config_of(mode, n)
  local row = tuned["fft double " .. (mode == "mpi" and mode or "single")]
  return tables.merge(row.config, { n = n, layout = "core" })
end

for _, case in ipairs(CASES) do
  for _, bits in ipairs(case[2]) do
    local mode = case[1]
    local rates = contest.run({ type = "double", mode = mode }, config_of(mode, 1 << bits), ROUNDS)
    for _, peer in ipairs(PEERS) do
      local theirs, name, target = rates[peer[1]], peer[2], peer[3]
      if theirs then
        bench.note("%.1f GFLOP/s; %s %.1f", rates.ours, name, theirs)
        bench.ratio(
          ("FFT of 2^%d points, %s"):format(bits, mode),
          rates.ours / theirs,
          name,
          target
        )
      end
    end
  end
end

local usual = tuned["fft double single"].config
local SINGLE, growth = { type = "double", mode = "single" }, 1 << GROWTH_BITS
local rate, outcome = contest.ours(SINGLE, usual)()
local later_rate, later = contest.ours(SINGLE, config_of("single", usual.n * growth))()
local work = growth * (1 + GROWTH_BITS / math.log(usual.n, 2))
local time, memory = work * rate / later_rate, later.max_rss_bytes / outcome.max_rss_bytes
bench.target(
  ("FFT with %d x the points"):format(growth),
  ("%.1f x time, %.1f x memory"):format(time, memory),
  "n log n, and n",
  time <= 1.5 * work and memory <= 1.1 * growth
)
