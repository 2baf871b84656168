-- The compilers and BLAS libraries that a command builds with.
local blas = require("generator.blas")
local files = require("support.files")
local secrets = require("support.secrets")
local site_words = require("search.machine.site_words")
local tables = require("support.tables")
local toolchain = require("generator.toolchain")

local tools = {}

local WITHOUT_OPENMP = "%s was built without OpenMP, so %s and a gain over it on several cores is "
  .. "too high; %s"
local REMEDY = "install a BLIS with OpenMP (scripts/setup.sh build names it), and make again"
local COST = { serial = "it runs on one core", pthreads = "its threads are not bound" }

---@class Tools
---@field compilers Tool[] the default first
---@field libraries BlasLibrary[] BLIS first
---@field mpicc Tool Only for the benchmarks that build MPI code.
---@field mpirun Launcher Only where there are ranks.
---@field compiler fun(name: string?): Tool the default, unless another has that name
---@field library fun(name: string): BlasLibrary?
---@field for_cpu fun(features: string[]): Tools the same, with another CPU's forms of BLIS

---@param compilers Tool[]
---@param blis BlasLibrary[]
---@param others BlasLibrary[]
---@param own_features string[] of the CPU
---@return Tools
local function tools_of(compilers, blis, others, own_features)
  local named = tables.map(others, function(library)
    return blas.for_cpu(library, own_features)
  end)
  local found = { compilers = compilers, libraries = tables.join(blis, named) }
  function found.compiler(name)
    return tables.named(compilers, name) or compilers[1]
  end
  function found.library(name)
    return tables.named(found.libraries, name)
  end
  function found.for_cpu(features)
    local other = tools_of(compilers, blas.blis(features), named, features)
    return setmetatable(other, { __index = found })
  end
  return found
end

---@param site? Site
---@param warnings string[] to add to
---@return string? path
local function blas_of(site, warnings)
  local word = site and site.blas
  local path = word and site_words.expand(word)
  if word and not (path and files.kind(path)) then
    local format = "the site's BLAS, %s, is not there; are the site's modules loaded?"
    table.insert(warnings, format:format(path or word))
    return nil
  end
  return path
end

--- The libraries are BLIS, those of `paths`, and the site's.
---@param place {machine: Machine, site: Site?, warnings: string[]}
---@param paths string[]
---@return Tools
function tools.find(place, paths)
  local others, theirs = tables.map(paths, blas.from_file), blas_of(place.site, place.warnings)
  if theirs then
    local library = blas.from_file(theirs)
    table.insert(others, tables.merge(library, { name = secrets.hide(library.name) }))
  end
  local blis = blas.blis(place.machine.features)
  for index, library in ipairs(tables.join({ blis[1] }, others)) do
    if library.threading then
      local name = index == 1 and library.path or library.name
      local remedy = index == 1 and REMEDY or "name a build with OpenMP"
      table.insert(place.warnings, WITHOUT_OPENMP:format(name, COST[library.threading], remedy))
    end
  end
  local compilers = toolchain.compilers(place.site)
  if toolchain.lacks_openmp(compilers[1]) then
    local format =
      "%s has no omp.h (for clang, Debian: libomp-dev), so it builds no threaded kernel"
    table.insert(place.warnings, format:format(compilers[1].name))
  end
  return tools_of(compilers, blis, others, place.machine.features)
end

--- For a command that builds nothing, so that none need be installed.
---@return Tools
function tools.assumed()
  local compilers = tables.map({ "cc", "gcc", "clang" }, function(name)
    return { name = name, argv = { name }, version = "" }
  end)
  return tools_of(compilers, {}, {}, {})
end

return tools
