-- What a configuration of a user's kernel becomes: a source, its flags, threads and work sizes.
local fields = require("support.userfile.fields")
local isa = require("generator.isa")
local recipes = require("search.benchmarks.user.recipes")
local scope = require("search.benchmarks.user.scope")
local tables = require("support.tables")

---@class Variants
---@field source Source
---@field backend "c"|"opencl"
---@field template Text
local Variants = {}
Variants.__index = Variants

local TEMPLATES = { c = "text", opencl = "text" }

--- Before the user's flags, which may override them.
local FLAGS = { "-std=gnu11", "-O3", "-ffp-contract=fast", "-fopenmp-simd" }
local LINKING = { "-shared", "-fPIC", "-Wl,-Bsymbolic", "-Wl,-z,defs" }

--- A lone template is for OpenCL if its name says so.
---@param source Source
---@return table<string, string> names by back end
local function templates_of(source)
  local lone, templates = source.declared.template, source.declared.templates
  if lone and templates then
    source:refuse({ "templates" }, "give template or templates, not both")
  elseif lone then
    return { [(lone:find("%.cl$") or lone:find("%.cl%.in$")) and "opencl" or "c"] = lone }
  elseif not (templates and next(templates)) then
    source:refuse({}, "the benchmark lacks the field template (or, to tune a program, command)")
  end
  fields.check(source, { "templates" }, "templates", templates, TEMPLATES)
  return templates
end

---@param source Source
---@param wanted? string back end; another is taken where the file has no template for it
---@return Variants
function Variants.new(source, wanted)
  local templates = templates_of(source)
  local backend = templates[wanted] and wanted or templates.c and "c" or "opencl"
  local trail = { source.declared.template and "template" or "templates" }
  if backend == "opencl" and not source.declared.global_size then
    source:refuse(trail, "an OpenCL kernel needs the field global_size")
  end
  local template = source:read(trail, templates[backend])
  return setmetatable({ source = source, backend = backend, template = template }, Variants)
end

---@param field string
---@param config Config
---@param target Target
---@return any
function Variants:value(field, config, target)
  return self.source:value(field, scope.config(config), scope.machine(target, self.backend))
end

---@param config Config
---@param target Target
---@return Variant
function Variants:variant(config, target)
  local source = self.source
  local machine = scope.machine(target, self.backend)
  local text = scope.render(source, self.template, tables.merge(config, { machine = machine }))
  local own = self:value("flags", config, target) or {}
  fields.expect_each(source, { "flags" }, "flags", own, "text")
  if self.backend == "opencl" then
    local options = recipes.opencl_options(source, text, own)
    return { opencl = text, options = options[1] and options }
  end
  local flags = tables.join(
    FLAGS,
    isa.sets[target.machine.isa].flags,
    { source.declared.threads and "-fopenmp" or nil },
    LINKING,
    own
  )
  return { recipe = recipes.new(source, text, target.tools.compiler(), flags) }
end

---@param config Config
---@param target Target
---@return integer[]
function Variants:cpus(config, target)
  local cpus = target.cpus
  local threads = self.backend == "c" and self:value("threads", config, target) or "all"
  if threads == "all" then
    return cpus
  end
  fields.expect(self.source, { "threads" }, 'threads, unless "all",', threads, "count")
  if threads > #cpus and not target.any_cpu then
    local format = "threads is %d, but this job has %d cores; machine.cores tells how many"
    self.source:refuse({ "threads" }, format, threads, #cpus)
  end
  -- The first CPU takes most of the system's interrupts.
  return table.move(cpus, math.max(#cpus - math.tointeger(threads) + 1, 1), #cpus, 1, {})
end

--- OpenCL's global and local sizes, as the worker reads them.
---@param config Config
---@param target Target
---@return {items: string?, group: string?}
function Variants:grid(config, target)
  if self.backend == "c" then
    return {}
  end
  local function sizes(field, kind)
    local list = self:value(field, config, target) or {}
    list = type(list) == "number" and { list } or list
    return tables.map(fields.expect_each(self.source, { field }, field, list, kind), fields.word)
  end
  local items, group = sizes("global_size", "whole"), sizes("local_size", "count")
  if #items < 1 or #items > 3 then
    self.source:refuse({ "global_size" }, "global_size must have 1 to 3 numbers, not %d", #items)
  elseif group[1] and #group ~= #items then
    self.source:refuse({ "local_size" }, "local_size must have as many numbers as global_size")
  end
  return { items = table.concat(items, ","), group = table.concat(group, ",") }
end

return Variants
