-- The FMA peak of one core against likwid-bench's best peakflops kernel.
local bench = require("tests.bench.bench")
local cli = require("tests.support.cli")
local peak = require("tests.bench.peak")
local statistics = require("support.statistics")
local tables = require("support.tables")

local ROUNDS, SECONDS = 9, 0.5

--- GFLOP/s, or 0 for a kernel that this CPU cannot run.
local function likwid(kernel)
  local cpu = tostring(bench.cpus("single")[1])
  local argv = { "likwid-bench", "-t", kernel, "-W", "N:16kB:1", "-i", "200000" }
  local outcome = cli.exec(argv, { prefix = { "taskset", "-c", cpu } })
  return tonumber(outcome.stdout:match("MFlops/s:%s*(%S+)") or 0) / 1000
end

for _, element in ipairs({ "double", "float" }) do
  local kernels = {}
  for kernel in cli.exec({ "likwid-bench", "-a" }).stdout:gmatch("peakflops[%w_]*") do
    local is_float = kernel:find("_sp") ~= nil
    kernels[#kernels + 1] = is_float == (element == "float") and kernel or nil
  end
  local best, ours, theirs, ratios = tables.ranked(kernels, likwid)[1], {}, {}, {}
  for round = 1, ROUNDS do
    ours[round], theirs[round] = peak(element, "single", SECONDS), likwid(best)
    ratios[round] = ours[round] / theirs[round]
  end
  local ratio = statistics.median(ratios)
  bench.note("%.1f GFLOP/s; %s %.1f", statistics.median(ours), best, statistics.median(theirs))
  local what = ("fma, %s, one core"):format(element)
  bench.target(what, ("%.3f x likwid-bench"):format(ratio), "0.98 x", ratio >= 0.98)
end
