-- libflopsmith_blas.so against the fastest library, on large, small and shallow products.
local bench = require("tests.bench.bench")
local duel = require("tests.bench.duel")
local peak = require("tests.bench.peak")
local peers = require("tests.bench.peers")
local tables = require("support.tables")

local _, folder = bench.tuned_kernels()
local ours = { name = "ours", path = folder .. "/libflopsmith_blas.so", env = {} }
local CORES = { single = "one core", node = "all cores" }

local function large(shape, mode)
  local results = duel(shape, mode, 21, tables.join({ ours, peak.entrant(mode) }, peers))
  local words = tables.map(results, function(result)
    return ("%s %.1f"):format(result.name, result.rate)
  end)
  bench.note("GFLOP/s: %s", table.concat(words, ", "))
  local share, ratio = results[2].ratio, math.min(table.unpack(tables.field(results, "ratio"), 3))
  bench.target(
    ("dgemm %s, %s"):format(table.concat(shape, " x "), CORES[mode]),
    ("%.3f x the fastest, %.1f%% of peak"):format(ratio, 100 * share),
    "1.03 x, or 95%",
    ratio >= 1.03 or share >= 0.95
  )
end

local function small(mode)
  local shapes = tables.map({ 64, 96, 100, 128, 200, 256, 333, 384, 512 }, function(n)
    return { n, n, n }
  end)
  local words, worst = {}, math.huge
  for _, shape in ipairs(tables.join(shapes, { { 512, 512, 32 }, { 3000, 3000, 32 } })) do
    local ratio = duel(shape, mode, 21, { ours, peers[1] })[2].ratio
    words[#words + 1] = ("%dx%d %.2f"):format(shape[1], shape[3], ratio)
    worst = math.min(worst, ratio)
  end
  bench.note("n x k and ratio: %s", table.concat(words, ", "))
  local what = "dgemm n = 64 to 512 and k = 32, " .. CORES[mode]
  bench.target(what, ("%.3f x %s at worst"):format(worst, peers[1].name), "0.9 x", worst >= 0.9)
end

for _, mode in ipairs({ "single", "node" }) do
  large({ 3000, 3000, 3000 }, mode)
  large({ 8000, 8000, 256 }, mode)
  small(mode)
end
