-- One timing of a tuned FMA kernel.
local bench = require("tests.bench.bench")
local environment = require("generator.environment")
local fma = require("search.benchmarks.fma")
local host = require("host")

return function(element, mode, seconds)
  local rows, folder = bench.tuned_kernels()
  local name = ("%s/kernels/fma-%s-%s"):format(folder, element, mode)
  local config = rows[("fma %s %s"):format(element, mode)].config
  local shape = table.concat(fma.workload(config).timed[1].shape, ",")
  bench.exec({ "sh", name .. ".sh" })
  local argv = { host.lib_dir .. "/worker", "-n", "1", "-s", tostring(seconds), "-t", shape }
  argv[#argv + 1] = element == "float" and "-f" or nil
  argv[#argv + 1], argv[#argv + 2] = "fma", name .. ".so"
  local outcome = bench.exec(argv, { env = environment.for_threads(bench.cpus(mode)) })
  return tonumber(outcome.stdout:match("rate 1 (%S+)"))
end
