-- What the code of a benchmark file sees: its global names, the machine, and configurations.
local isa = require("generator.isa")
local room = require("search.machine.room")
local secrets = require("support.secrets")
local tables = require("support.tables")
local text = require("support.text")

local scope = {}

--- Of one parameter.
scope.MAX_VALUES = 10000

---@param name string of the helper that was given them
---@param ... any
local function require_whole(name, ...)
  for index = 1, select("#", ...) do
    local value = select(index, ...)
    if type(value) ~= "number" or not math.tointeger(value) then
      error(("argument %d of %s must be a whole number, not %s"):format(index, name, value), 0)
    end
  end
end

---@param first integer
---@param last integer
---@param step? integer
---@return integer[]
local function range(first, last, step)
  step = step or 1
  require_whole("range", first, last, step)
  if step == 0 then
    error("the step between values cannot be 0", 0)
  elseif (last + 0.0 - first) / step >= scope.MAX_VALUES then
    error(("a range may have at most %d values"):format(scope.MAX_VALUES), 0)
  end
  return tables.map(tables.range(first, last, step), math.tointeger)
end

--- unit * first up to unit * last.
---@param unit integer
---@param first integer
---@param last integer
---@return integer[]
local function multiples(unit, first, last)
  require_whole("multiples", unit, first, last)
  return range(unit * first, unit * last, unit)
end

--- The powers of two from `least` to `greatest`.
---@param least integer
---@param greatest integer
---@return integer[]
local function powers(least, greatest)
  require_whole("powers", least, greatest)
  return tables.map(tables.range(0, 62), function(exponent)
    local power = 1 << exponent
    return power >= least and power <= greatest and power or nil
  end)
end

--- What a file has for both standard streams, since standard output is for results.
local terminal = setmetatable({}, {
  __index = function(_, method)
    return function(_, ...)
      return io.stderr[method](io.stderr, ...)
    end
  end,
})

---@param ... string|number
---@return table
function terminal:write(...)
  io.stderr:write(secrets.hide(table.concat({ ... })))
  return self
end

---@param ... any
local function print_aside(...)
  local words = table.pack(...)
  for index = 1, words.n do
    words[index] = tostring(words[index])
  end
  terminal:write(table.concat(words, "\t"), "\n")
end

--- As io.write, which still follows io.output to a file of the user's.
---@param ... string|number
---@return any
---@return string?
local function write_aside(...)
  return (io.output() == io.stdout and terminal or io.output()):write(...)
end

--- The globals of one file: the helpers, then Lua's own. Reading any other is an error.
---@param source Source
---@return table
function scope.new(source)
  local helpers = { range = range, multiples = multiples, powers = powers, print = print_aside }
  helpers.io = tables.merge(io, { write = write_aside, stdout = terminal, stderr = terminal })
  function helpers.here(name)
    return source:here(type(name) == "string" and name or error("here needs a file's name", 0))
  end
  return setmetatable(helpers, {
    __index = function(globals, name)
      if _G[name] ~= nil then
        return _G[name]
      end
      local nearest = text.nearest(name, tables.join(tables.keys(globals), tables.keys(_G)))
      local hint = nearest and ("; did you mean '%s'?"):format(nearest) or ""
      error(("undefined name '%s'%s"):format(name, hint), 0)
    end,
  })
end

--- A configuration with the values that the file gave its parameters.
---@param config Config
---@return Config
function scope.values(config)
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
  return setmetatable(scope.values(config), {
    __index = function(_, name)
      error(text.unknown("parameter", tostring(name), tables.keys(config)), 0)
    end,
  })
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
