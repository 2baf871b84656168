-- What the code of a benchmark file sees: configurations and the machine.
local failure = require("support.failure")
local isa = require("generator.isa")
local room = require("search.machine.room")
local secrets = require("support.secrets")
local tables = require("support.tables")
local template = require("generator.template")
local text = require("support.text")

local scope = {}

--- A configuration with the values that the file gave its parameters.
---@param config Config
---@return Config
local function real_values(config)
  local values = {}
  for name, value in pairs(config) do
    values[name] = secrets.real(value)
  end
  return values
end

--- The same, in which a misspelt parameter is an error.
---@param config Config
---@return Config
function scope.config(config)
  return setmetatable(real_values(config), {
    __index = function(_, name)
      error(text.unknown("parameter", tostring(name), tables.keys(config)), 0)
    end,
  })
end

--- A mistake in the template is a usage failure.
---@param source Source
---@param file Text
---@param values table<string, any>
---@return string
function scope.render(source, file, values)
  local finished, rendered, mistake =
    source:try(template.try, file.text, "template", real_values(values))
  if not (finished and rendered) then
    mistake = mistake or rendered
    local names = table.concat(tables.keys(values), ", ")
    local known = mistake:find("undefined name") and (" (known: %s)"):format(names) or ""
    local cause = mistake:match("^template(:.*)") or (": " .. mistake)
    failure.usage("%s%s%s", file.path, cause, known)
  end
  return rendered
end

local DEVICE_FIELDS = {
  "name",
  "kind",
  "compute_units",
  "max_group_size",
  "local_memory_bytes",
  "memory_bytes",
}

--- Constraints ask millions of times.
local views = setmetatable({}, { __mode = "k" })

--- The documented part of what is known of the machine.
---@param target Target
---@param backend string
---@return table
function scope.machine(target, backend)
  if not views[target] then
    local machine, device = target.machine, backend == "opencl" and {} or nil
    for _, name in ipairs(device and DEVICE_FIELDS or {}) do
      device[name] = target.device[name]
    end
    views[target] = {
      backend = backend,
      cores = machine.cores,
      isa = machine.isa,
      lanes = isa.lanes(machine.isa, "double"),
      vector_bytes = machine.vector_bytes,
      vector_registers = machine.vector_registers,
      caches = tables.merge(machine.caches),
      memory_bytes = room.capacity(machine),
      device = device,
    }
  end
  return views[target]
end

return scope
