-- Triad against likwid-bench and hpcc, and OpenCL's against C's. All count 24 bytes an element.
-- likwid-bench's kernels of a = b * s + c are named stream; its triad has four arrays.
local bench = require("tests.bench.bench")
local cli = require("tests.support.cli")
local hpcc = require("tests.bench.hpcc")
local run = require("tests.bench.pinned")
local tables = require("support.tables")

local ROUNDS = 5
local HUGE_PAGES = { GLIBC_TUNABLES = "glibc.malloc.hugetlb=1" }

local tuned = bench.tuned("stream", { "stream", "--budget", "30s" })

local function ours(mode, changes)
  local config = tables.merge(tuned["stream triad " .. mode].config, { mode = mode }, changes or {})
  local rows, outcome = run("stream", config)
  return rows.triad.value, outcome.max_rss_bytes
end

--- GB/s, or 0 for a kernel that this CPU cannot run.
local function likwid(choice, mode)
  local cpus, n = bench.cpus(mode), tuned["stream triad " .. mode].config.n
  local group = ("N:%dkB:%d"):format(24 * n // 1000, #cpus)
  local outcome = cli.exec(
    { "likwid-bench", "-t", choice.kernel, "-W", group, "-i", "20" },
    { prefix = { "taskset", "-c", table.concat(cpus, ",") }, env = choice.env }
  )
  return tonumber(outcome.stdout:match("MByte/s:%s*(%S+)") or 0) / 1000
end

local function fastest(choices)
  return tables.ranked(choices, function(choice)
    return likwid(choice, "node")
  end)[1]
end

local function best_of_likwid()
  local choices = {}
  for kernel in cli.exec({ "likwid-bench", "-a" }).stdout:gmatch("stream_mem[%w_]*") do
    table.insert(choices, { kernel = kernel, env = HUGE_PAGES })
  end
  local best = fastest(choices)
  return fastest({ best, { kernel = best.kernel } })
end

--- hpcc gives its best round of ten, against our median.
local function hpcc_star()
  local row = tuned["stream triad star"]
  local n = hpcc.order(3 * row.shape[1], row.ranks)
  return hpcc.run({ n = n, sections = { "StarSTREAM" }, env = HUGE_PAGES }).StarSTREAM_Triad
end

--- Two functions that give rates, in turns.
local function compare(what, peer, least, first, second)
  local rates, ratios = bench.in_turn(ROUNDS, { first, second })
  bench.note("%.1f GB/s; %s %.1f", rates[1], peer, rates[2])
  bench.ratio(what, ratios[2], peer, least)
end

local function in_mode(mode)
  return function()
    return ours(mode)
  end
end

local choice = best_of_likwid()
bench.note("likwid-bench's best: %s%s", choice.kernel, choice.env and ", in huge pages" or "")
for _, mode in ipairs({ "node", "single" }) do
  compare("Triad, " .. mode, "likwid-bench", 1.0, in_mode(mode), function()
    return likwid(choice, mode)
  end)
end
compare("Triad, star", "hpcc", 1.0, in_mode("star"), hpcc_star)

local n = tuned["stream triad node"].config.n
local cpu_device = bench.cpu_device()
if cpu_device then
  local where = { "--backend", "opencl", "--device", tostring(cpu_device.index) }
  local options = { "stream", "--budget", "20s", "--set", "mode=node", "--set", "n=" .. n }
  local row = bench.tuned("stream-opencl", tables.join(options, where))["stream triad node"]
  compare("OpenCL Triad on the CPU", "our C", 0.9, function()
    return run("stream", tables.merge(row.config, { mode = "node" }), where).triad.value
  end, in_mode("node"))
else
  bench.note("no OpenCL device is a CPU, so its Triad is not compared")
end

local larger = math.min(10 * n, bench.machine.memory_bytes // 48)
local rate, memory = ours("node")
local later_rate, later_memory = ours("node", { n = larger })
local growth = larger / n
local time = growth * rate / later_rate
bench.target(
  ("STREAM with %.1f x the elements"):format(growth),
  ("%.1f x time, %.1f x memory"):format(time, later_memory / memory),
  "linear",
  time <= 1.5 * growth and later_memory <= 1.1 * growth * memory
)
