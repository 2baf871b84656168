-- The BLAS libraries to compare with, each on its best kernels. MKL_LIBRARY names libmkl_rt.so.
local bench = require("tests.bench.bench")
local blas = require("generator.blas")
local cli = require("tests.support.cli")
local environment = require("generator.environment")
local host = require("host")
local tables = require("support.tables")

local WRONG = 3
local CORE_TYPES = {
  avx2 = { "Haswell", "Zen" },
  avx512 = { "Haswell", "Zen", "SkylakeX", "Cooperlake" },
}

local function openblas()
  local choices = { { name = "OpenBLAS", path = "libopenblas.so.0", env = {} } }
  for _, core in ipairs(CORE_TYPES[bench.machine.isa] or {}) do
    local env = { OPENBLAS_CORETYPE = core }
    table.insert(choices, { name = "OpenBLAS " .. core, path = "libopenblas.so.0", env = env })
  end
  return choices
end

local function mkl()
  local path = os.getenv("MKL_LIBRARY") or "libmkl_rt.so"
  return { { name = "MKL", path = path, env = { MKL_THREADING_LAYER = "GNU" } } }
end

--- The fastest sample of a verified product; 0 for a library that is absent or crashes. A wrong one
--- stops the comparison, since leaving it out would flatter us.
local function best_rate(library)
  local worker = host.lib_dir .. "/worker"
  local env = environment.for_threads(bench.cpus("single"), library.env)
  local argv = tables.join(
    { worker, "benchmark=gemm", "type=double", "kernel=" .. library.path, "timed=1500,1500,512" },
    { "library=1", "seed=1", "samples=8", "sample_seconds=0.02" }
  )
  local outcome = cli.exec(argv, { env = env })
  assert(outcome.code ~= WRONG, ("%s is wrong: %s"):format(library.name, outcome.stderr))
  return outcome.code == 0 and math.max(table.unpack(bench.rates(outcome.stdout))) or 0
end

return tables.map({ openblas(), blas.blis(bench.machine.features), mkl() }, function(choices)
  for _ = 1, 2 do
    for _, choice in ipairs(choices) do
      choice.rate = math.max(choice.rate or 0, best_rate(choice))
    end
  end
  local best = tables.ranked(choices, function(choice)
    return choice.rate
  end)[1]
  if best.rate == 0 then
    bench.note("%s is not installed or does not work, and is left out", best.name)
    return nil
  end
  return best
end)
