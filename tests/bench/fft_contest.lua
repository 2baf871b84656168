-- Times one configuration of our FFT, FFTW and hpcc in turn, on the same cores and size.
local bench = require("tests.bench.bench")
local fft = require("search.benchmarks.fft.c")
local files = require("support.files")
local hpcc = require("tests.bench.hpcc")
local kernels = require("tests.support.hpcc")
local new_session = require("tests.support.sessions")
local statistics = require("support.statistics")
local tables = require("support.tables")
local toolchain = require("generator.toolchain")
local workloads = require("search.engine.workload")

local contest = {}

local SAMPLES = 3
local session = new_session({}, { tools = { mpirun = toolchain.find("mpirun") } })

--- A function that makes one validated run, and returns its median rate and its outcome.
local function runner(target, config, kernel, peer)
  local workload = tables.merge(fft.workload(config, target), { samples = SAMPLES })
  workload.arguments = tables.merge(workload.arguments, peer or {})
  local command = workloads.command(session, workload, target, kernel)
  local argv = tables.map(command.argv, function(word)
    local is_replaced = peer and files.basename(word) == workload.program
    return is_replaced and files.absolute(bench.build .. "/tests/fft_fftw") or word
  end)
  return function()
    local outcome = bench.exec(argv, { env = command.env })
    return assert(workloads.read(outcome.stdout, workload).value), outcome
  end
end

function contest.ours(goal, config)
  local target = kernels.target(fft, goal)
  return runner(target, config, kernels.compile(fft, target, config, { cc = config.compiler }))
end

--- FFTW plans for minutes the first time; its wisdom stays in the folder of make bench.
function contest.fftw(goal, config, in_place)
  local wisdom = ("%s/fftw-%s.wisdom"):format(bench.folder, goal.mode)
  local peer = { wisdom = wisdom, in_place = in_place }
  return runner(kernels.target(fft, goal), config, nil, peer)
end

--- Nil where hpcc has no such mode.
function contest.hpcc(goal, config)
  local section = ({ single = "SingleFFT", star = "StarFFT", mpi = "MPIFFT" })[goal.mode]
  local ranks = goal.mode == "single" and 1 or bench.machine.cores
  local doubles = goal.mode == "mpi" and 8 * config.n / ranks or 4 * config.n
  local options = { n = hpcc.order(doubles, ranks), p = 1, q = ranks, sections = { section } }
  return section
    and function()
      local summary = hpcc.run(options)
      assert(summary[goal.mode == "mpi" and "MPIFFT_N" or "FFT_N"] == config.n)
      return summary[section .. "_Gflops"]
    end
end

--- Median rates: ours, fftw (the better of in place and out of place), and hpcc if it runs.
function contest.run(goal, config, rounds)
  local runners = {
    ours = contest.ours(goal, config),
    in_place = contest.fftw(goal, config, 1),
    out_of_place = contest.fftw(goal, config, 0),
    hpcc = contest.hpcc(goal, config),
  }
  local rates, medians = {}, {}
  for round = 1, rounds do
    for _, name in ipairs(tables.keys(runners)) do
      rates[name] = rates[name] or {}
      rates[name][round] = runners[name]()
      medians[name] = statistics.median(rates[name])
    end
  end
  return tables.merge(medians, { fftw = math.max(medians.in_place, medians.out_of_place) })
end

return contest
