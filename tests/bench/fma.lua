-- The FMA peak of one core against likwid-bench's best peakflops kernel.
local bench = require("tests.bench.bench")
local cli = require("tests.support.cli")
local peak = require("tests.bench.peak")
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
  local best = tables.ranked(kernels, likwid)[1]
  local function ours()
    return peak.rate(element, "single", SECONDS)
  end
  local function theirs()
    return likwid(best)
  end
  local rates, ratios = bench.in_turn(ROUNDS, { ours, theirs })
  bench.note("%.1f GFLOP/s; %s %.1f", rates[1], best, rates[2])
  bench.ratio(("fma, %s, one core"):format(element), ratios[2], "likwid-bench", 0.98)
end
