-- One timing of a tuned FMA kernel.
local bench = require("tests.bench.bench")
local environment = require("generator.environment")
local fma = require("search.benchmarks.fma")
local host = require("host")
local tables = require("support.tables")
local workloads = require("search.engine.workload")

return function(element, mode, seconds)
  local rows, folder = bench.tuned_kernels()
  local name = ("%s/kernels/fma-%s-%s"):format(folder, element, mode)
  local config = rows[("fma %s %s"):format(element, mode)].config
  local workload = fma.workload(config)
  workload.samples, workload.arguments.sample_seconds = 1, seconds
  bench.exec({ "sh", name .. ".sh" })
  local words = workloads.words(workload, { cpus = bench.cpus(mode) }, name .. ".so", 1)
  local argv = tables.join({ host.lib_dir .. "/worker" }, words)
  local outcome = bench.exec(argv, { env = environment.for_threads(bench.cpus(mode)) })
  return bench.rates(outcome.stdout)[1]
end
