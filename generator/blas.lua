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

--- Each sub-configuration of BLIS that this CPU can run, likeliest first; where none is known,
--- BLIS's own choice.
---@param features string[]
---@return BlasLibrary[]
function blas.blis(features)
  local outcome = programs.ask({ argv = { host.lib_dir .. "/blis-info" } })
  local version, path = outcome.stdout:match("^([^\n]+)\n([^\n]+)\n")
  if not path then
    failure.work("cannot load BLIS (Debian: libblis4-openmp): %s", outcome.stderr)
  end
  local libraries = {}
  for id, name in outcome.stdout:gmatch("\n(%d+) (%S+)") do
    if NEEDS[name] and isa.has_all(features, NEEDS[name]) then
      local env = { BLIS_ARCH_TYPE = id }
      table.insert(libraries, { name = "blis-" .. name, path = path, env = env, version = version })
    end
  end
  -- At a site without BLIS, its own BLAS has taken that place.
  local name = files.basename(path):find("blis") and "blis" or files.basename(path)
  libraries[1] = libraries[1] or { name = name, path = path, env = {}, version = version }
  return tables.ranked(libraries, function(library)
    local needs = NEEDS[library.name:match("^blis%-(.*)")]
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
  path = files.absolute(path)
  local env = environment.blas_settings()
  return { name = path, path = path, env = env, version = host.sha256(bytes or "") }
end

return blas
