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
---@field is_partial? boolean It lacks a routine that an LU factorization calls.
---@field threading? "serial"|"pthreads" of a BLIS that has no OpenMP
---@field forms? BlisForm[] of a BLIS that the user named, its own choice first

---@class BlisForm
---@field name string of a sub-configuration
---@field id string the value of BLIS_ARCH_TYPE that selects it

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

--- The forms of BLIS that this CPU can run, the widest vectors first.
---@param forms BlisForm[]
---@param features string[]
---@return BlisForm[]
local function runnable(forms, features)
  local known = tables.filter(forms, function(form)
    return NEEDS[form.name] and isa.has_all(features, NEEDS[form.name])
  end)
  return tables.ranked(known, function(form)
    local needs = NEEDS[form.name]
    return needs == AVX512 and 2 or needs == AVX2 and 1 or 0
  end)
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
  local forms = {}
  for id, name in outcome.stdout:gmatch("\n(%d+) (%S+)") do
    table.insert(forms, { id = id, name = name })
  end
  local libraries = tables.map(runnable(forms, features), function(form)
    return tables.merge(
      library,
      { name = "blis-" .. form.name, env = { BLIS_ARCH_TYPE = form.id } }
    )
  end)
  if not libraries[1] then
    -- At a site without BLIS, its own BLAS has taken that place.
    local is_blis = files.basename(path):find("blis")
    local env = is_blis and {} or settings_for(files.read(path) or "")
    libraries[1] =
      tables.merge(library, { name = is_blis and "blis" or files.basename(path), env = env })
  end
  return libraries
end

--- The sub-configurations of another BLIS, the one that it picks by itself first.
---@param path string
---@return BlisForm[]
local function forms_of(path)
  local printed =
    programs.ask({ argv = { host.lib_dir .. "/blis-info", "--library", path } }).stdout
  local forms, own = {}, nil
  for said, id, verdict in printed:gmatch("(.-)=> (%-?%d+) (%a+)\n") do
    local name = verdict == "built" and said:match("sub%-configuration '([%w_]+)'")
    if id == "-1" then
      own = name
    elseif name then
      table.insert(forms, name == own and 1 or #forms + 1, { id = id, name = name })
    end
  end
  return forms
end

---@param bytes string of a BLIS
---@return "serial"|"pthreads"|nil
local function threading_of(bytes)
  if bytes:find("GOMP_parallel", 1, true) or bytes:find("__kmpc_fork_call", 1, true) then
    return nil
  end
  return bytes:find("pthread_create\0", 1, true) and "pthreads" or "serial"
end

--- A BLIS that the user named gets its likeliest kernels for this CPU.
---@param library BlasLibrary
---@param features string[]
---@return BlasLibrary
function blas.for_cpu(library, features)
  local form = runnable(library.forms or {}, features)[1]
  local env = tables.merge(library.env)
  env.BLIS_ARCH_TYPE = form and form.id
  return tables.merge(library, { env = env })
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
  if bytes:find("BLIS_ARCH_TYPE\0", 1, true) then
    library.forms, library.threading = forms_of(path), threading_of(bytes)
  end
  return tables.merge(library, { env = settings_for(bytes), is_partial = lacking and true })
end

return blas
