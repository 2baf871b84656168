-- The environment of a timed program: nothing inherited may choose its threads or its kernels.
local host = require("host")
local tables = require("support.tables")

local environment = {}

environment.cleared_prefixes = { "OMP_", "GOMP_", "KMP_", "BLIS_", "OPENBLAS_", "GOTO_", "MKL_" }

--- An OpenMP place for each CPU.
---@param cpus integer[]
---@return string
function environment.places(cpus)
  return "{" .. table.concat(cpus, "},{") .. "}"
end

--- Changes to the environment for one process with a thread pinned to each of these CPUs.
---@param cpus integer[]
---@param extra? table<string, string>
---@return table<string, string|false>
function environment.for_threads(cpus, extra)
  local changes = {}
  for name in pairs(host.environment()) do
    if tables.index(environment.cleared_prefixes, name:match("^%u+_")) then
      changes[name] = false
    end
  end
  return tables.merge(changes, {
    OMP_NUM_THREADS = tostring(#cpus),
    OMP_PLACES = environment.places(cpus),
    OMP_PROC_BIND = "close",
  }, extra or {})
end

return environment
