-- The default strategy on fully measured spaces, against Kernel Tuner's best; and what it costs.
local bench = require("tests.bench.bench")
local cli = require("tests.support.cli")
local host = require("host")
local tables = require("support.tables")

local SEEDS, NOISE = 20, 0.05
local OWN_SPACE = "tests/bench/spaces/gemm_zen3.csv"
-- The strategy's settings were chosen on the first set.
local SEEN = { "convolution_a4000", "convolution_mi250x", "dedispersion_mi250x", "gemm_rtx2080ti" }
local HELD_OUT =
  { "convolution_a100", "coulomb_rtx2080ti", "dedispersion_a100", "gemm_rtx3090", "pnpoly_rtx3090" }
local BUDGETS = {
  { evaluations = 25, peer = 0.782, wanted = 0.82 },
  { evaluations = 50, peer = 0.859, wanted = 0.89 },
  { evaluations = 100, peer = 0.936, wanted = 0.95 },
  { evaluations = 200, peer = 0.977 },
  { evaluations = 400, peer = 0.993 },
}

local function score(path, evaluations, options)
  local arguments = { "replay", path, "--evaluations", tostring(evaluations) }
  for name, value in pairs(tables.merge({ strategy = "auto", repeats = SEEDS }, options or {})) do
    arguments = tables.join(arguments, { "--" .. name, tostring(value) })
  end
  return cli.json(arguments, { timeout = 3600 }).score
end

local function shared(name)
  return cli.shared("spaces/" .. name .. ".csv")
end

local function mean_score(evaluations, options)
  local sums = tables.map({ SEEN, HELD_OUT }, function(names)
    local sum = 0
    for _, name in ipairs(names) do
      sum = sum + score(shared(name), evaluations, options)
    end
    return sum
  end)
  bench.note(
    "%.3f on the spaces that chose the settings, %.3f on the others",
    sums[1] / #SEEN,
    sums[2] / #HELD_OUT
  )
  return (sums[1] + sums[2]) / (#SEEN + #HELD_OUT)
end

local function shared_scores()
  local means = {}
  for _, budget in ipairs(BUDGETS) do
    local mean = mean_score(budget.evaluations)
    local what, figure = ("auto, %d evaluations"):format(budget.evaluations), ("%.3f"):format(mean)
    bench.target(what .. ", against Kernel Tuner", figure, "> " .. budget.peer, mean > budget.peer)
    if budget.wanted then
      bench.target(what, figure, tostring(budget.wanted), mean >= budget.wanted)
    end
    means[budget.evaluations] = mean
  end
  local noisy = mean_score(200, { noise = NOISE })
  local figure = ("%.3f, and %.3f without"):format(noisy, means[200])
  bench.target("auto, 200 evaluations, 5% noise", figure, "within 0.02", means[200] - noisy <= 0.02)
end

--- From the 301st trial to the 400th, the engine's own work included.
local function time_of_a_trial()
  local repeats = 10
  local seconds = tables.map({ 300, 400 }, function(evaluations)
    local start = host.now()
    score(shared("gemm_rtx3090"), evaluations, { repeats = repeats })
    return host.now() - start
  end)
  local milliseconds = 1000 * (seconds[2] - seconds[1]) / (100 * repeats)
  local figure = ("%.1f ms"):format(milliseconds)
  bench.target("auto's time a trial, 17,956 points", figure, "< 20 ms", milliseconds < 20)
end

local function own_space()
  for _, budget in ipairs(BUDGETS) do
    local ours = score(OWN_SPACE, budget.evaluations)
    local blind = score(OWN_SPACE, budget.evaluations, { strategy = "random" })
    local wanted = budget.wanted or budget.peer
    bench.target(
      ("auto, %d evaluations, our CPU GEMM"):format(budget.evaluations),
      ("%.3f, random %.3f"):format(ours, blind),
      wanted .. ", and random",
      ours >= wanted and ours >= blind
    )
  end
end

local function large_space(kind)
  local interpreter = arg[-1]
  local output = bench.exec({ interpreter, "tests/bench/large_space.lua", kind }).stdout
  local seconds, megabytes, best = output:match("(%S+)%s+(%S+)%s+(%S+)")
  bench.note("400 trials reach %.3f of the peak", best)
  bench.target(
    ("10^9 points, %s: first trial, memory"):format(kind),
    ("%.2f s, %.0f MB"):format(seconds, megabytes),
    "2 s, 200 MB",
    tonumber(seconds) <= 2 and tonumber(megabytes) < 200
  )
end

if cli.shared("spaces") then
  shared_scores()
  time_of_a_trial()
else
  bench.note("skipped the GPU spaces: ../shared/data/spaces is absent")
end
own_space()
large_space("dense")
large_space("sparse")
