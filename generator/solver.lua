-- Builds the built-in xhpl: the solver's archive, linked with an update kernel.
local files = require("support.files")
local host = require("host")
local kernel = require("generator.kernel")
local tables = require("support.tables")
local template = require("generator.template")

local solver = {}

--- The update kernel, as an object file.
---@param config Config of GEMM: a generated one, or a library
---@param compiler Tool
---@return Recipe
function solver.update_recipe(config, compiler)
  if config.kernel ~= "generated" then
    local values =
      { description = "dgemm of " .. files.basename(config.kernel):gsub("[^%w.-]", "_") }
    local source = template.render("c/update_library.c.in", values)
    return { source = source, compiler = compiler, flags = { "-O2", "-fPIC", "-c" } }
  end
  local source = template.render("c/update.c.in", kernel.values(config))
  local flags = tables.join(kernel.flags(config), { "-fPIC", "-c" })
  return { source = source, compiler = compiler, flags = flags }
end

---@param object string the built update kernel
---@param mpicc Tool
---@param libraries string[] paths of BLAS libraries; the first that has a routine supplies it
---@return Recipe
function solver.link_recipe(object, mpicc, libraries)
  local options = {}
  for line in (files.read(host.lib_dir .. "/xhpl.flags") or ""):gmatch("[^\n]+") do
    options[#options + 1] = line
  end
  -- A bundle has its own hwloc, beside its BLIS.
  local bundled = host.lib_dir .. "-bundled"
  options[#options + 1] = files.kind(bundled) and "-L" .. bundled or nil
  for _, library in ipairs(libraries) do
    options =
      tables.join(options, { library, "-Xlinker", "-rpath", "-Xlinker", files.dirname(library) })
  end
  return {
    compiler = mpicc,
    flags = { "-fopenmp" },
    inputs = { object, host.lib_dir .. "/libxhpl.a" },
    libraries = tables.join(options, { "-lm" }),
  }
end

return solver
