-- The BLAS libraries that compete with generated kernels.
local environment = require("generator.environment")
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")
local isa = require("generator.isa")
local programs = require("support.programs")
local tables = require("support.tables")

local blas = {}

---@class BlasLibrary
---@field name string such as "blis-haswell"
---@field path string
---@field env table<string, string> selects its kernels
---@field version string changes whenever the library does
---@field is_partial? boolean it lacks a routine that the HPL solver calls
---@field threading? "serial"|"pthreads" of a BLIS that has no OpenMP

-- The feature flags that each sub-configuration of BLIS needs. BLIS itself chooses by model number,
-- and runs its generic kernels on a CPU that is newer than it is.
local AVX2 = { "avx2", "fma" }
local AVX512 = { "avx512f", "avx512dq", "avx512bw", "avx512vl" }
local NEEDS = {
  skx = AVX512,
  haswell = AVX2,
  zen3 = AVX2,
  zen2 = AVX2,
  zen = AVX2,
  zen4 = AVX512,
  zen5 = AVX512,
  excavator = { "avx", "fma" },
  steamroller = { "avx", "fma" },
  piledriver = { "avx", "fma" },
  bulldozer = { "avx", "fma4" },
  sandybridge = { "avx" },
  armsve = { "sve" },
  altra = { "asimd" },
  firestorm = { "asimd" },
  thunderx2 = { "asimd" },
  cortexa57 = { "asimd" },
  cortexa53 = { "asimd" },
}

local SOLVER_ROUTINES = { "dtrsm_", "dtrsv_", "dgemv_", "dscal_", "idamax_" }

--- What a library gets of the user's settings. Flopsmith calls it with 32-bit integers. MKL would
--- load Intel's OpenMP beside the runtime that the process has; its GNU layer uses that one.
---@param bytes string of the library
---@return table<string, string>
local function settings_for(bytes)
  local env = environment.blas_settings()
  local layer = (env.MKL_THREADING_LAYER or ""):upper()
  env.MKL_INTERFACE_LAYER = nil
  if bytes:find("MKL_THREADING_LAYER", 1, true) and layer ~= "SEQUENTIAL" and layer ~= "TBB" then
    env.MKL_THREADING_LAYER = "GNU"
  end
  return env
end

--- Each sub-configuration that BLIS was built with and this CPU can run, likeliest first; where
--- none is known, BLIS's own choice.
---@param features string[]
---@return BlasLibrary[]
function blas.blis(features)
  local outcome = programs.ask({ argv = { host.lib_dir .. "/blis-info" } })
  local version, path = outcome.stdout:match("^([^\n]+)\n([^\n]+)\n")
  if not path then
    failure.work("cannot load BLIS (Debian: libblis4-openmp): %s", outcome.stderr)
  end
  local library = { path = path, version = version }
  library.threading = outcome.stdout:match("\nthreading (%a+)")
  local libraries = {}
  for id, name in outcome.stdout:gmatch("\n(%d+) (%S+)") do
    if NEEDS[name] and isa.has_all(features, NEEDS[name]) then
      local own = { name = "blis-" .. name, env = { BLIS_ARCH_TYPE = id } }
      table.insert(libraries, tables.merge(library, own))
    end
  end
  if not libraries[1] then
    -- At a site without BLIS, its own BLAS has taken that place.
    local is_blis = files.basename(path):find("blis")
    local env = is_blis and {} or settings_for(files.read(path) or "")
    libraries[1] =
      tables.merge(library, { name = is_blis and "blis" or files.basename(path), env = env })
  end
  return tables.ranked(libraries, function(each)
    local needs = NEEDS[each.name:match("^blis%-(.*)")]
    return needs == AVX512 and 2 or needs == AVX2 and 1 or 0
  end)
end

--- A library that the user named.
---@param path string
---@return BlasLibrary
function blas.from_file(path)
  if files.kind(path) == "other" then
    failure.usage("--blas: %s is not a file", path)
  end
  local bytes, message = files.read(path)
  if not bytes then
    failure.usage("--blas: %s", message)
  elseif bytes:sub(1, 4) ~= "\127ELF" then
    failure.usage("--blas: %s is not a shared library", path)
  elseif not bytes:find("dgemm_\0", 1, true) then
    failure.usage("--blas: %s has no dgemm_, so it is not a BLAS library", path)
  end
  ---@cast bytes string
  local lacking = tables.find(SOLVER_ROUTINES, function(name)
    return not bytes:find(name .. "\0", 1, true)
  end)
  path = files.absolute(path)
  local library = { name = path, path = path, version = host.sha256(bytes) }
  return tables.merge(library, { env = settings_for(bytes), is_partial = lacking and true })
end

return blas
