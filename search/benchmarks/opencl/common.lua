-- What the OpenCL benchmarks declare alike.
local tables = require("support.tables")
local template = require("generator.template")

local common = {}

common.element_bytes = { half = 2, float = 4, double = 8 }

--- Those of `wanted` that the device has, in that order.
---@param device Device
---@param wanted string[]
---@return string[]
function common.types(device, wanted)
  return tables.filter(wanted, function(name)
    return tables.index(device.types, name)
  end)
end

--- The obstacle of a benchmark that is only defined in double.
---@param context Context
---@return string?
function common.lacks_double(context)
  local device = context.device --[[@as Device]]
  local types = table.concat(device.types, ", ")
  local cause = ("needs the type double, and %s has only %s"):format(device.name, types)
  return not tables.index(device.types, "double") and cause or nil
end

---@param target Target
---@return Parameter
function common.type_parameter(target)
  return { "type", { target.goal.type }, also = target.device.types, doc = "element type" }
end

--- The program gets it as an argument, and opens that many queues.
---@return Parameter
function common.replications_parameter()
  local doc = "kernel instances, each with its own queue and share of the data"
  return { "replications", { 1, 2, 4 }, range = { 1, 16 }, doc = doc }
end

--- The strategies of runtime/opencl/link.c.
---@return Parameter
function common.link_parameter()
  return { "link", { "host" }, doc = "how data move between the ranks' devices" }
end

--- Work-items of a work-group in one dimension; sizes beyond the device's limit are left out.
---@param target Target
---@param options? {name: string?, sizes: integer[]?, dimension: integer?, doc: string?}
---@return Parameter named `group`, unless the options say otherwise
function common.group_parameter(target, options)
  options = options or {}
  local device = target.device --[[@as Device]]
  local most = math.min(device.max_group_size, device.max_group_sides[options.dimension or 1])
  local sizes = tables.filter(options.sizes or { 1, 8, 32, 64, 128, 256, 1024 }, function(size)
    return size <= most
  end)
  return {
    options.name or "group",
    sizes[1] and sizes or { most },
    range = { 1, most },
    limited_by = "the largest work-group of this device",
    doc = options.doc or "work-items in a work-group",
  }
end

--- For a constraint, where a work-group has several dimensions.
---@param target Target
---@param items integer
---@return boolean
function common.group_fits(target, items)
  return items <= target.device.max_group_size
end

--- For a constraint.
---@param target Target
---@param bytes integer of one work-group
---@return boolean
function common.local_memory_fits(target, bytes)
  return bytes <= target.device.local_memory_bytes
end

--- For the modes star and mpi: a rank for each core where the device is the CPU, and otherwise one
--- for each device. In other modes, nil.
---@param target Target
---@return {cpus: integer[]}[]?
function common.ranks(target)
  if not target.ranks or target.device.kind == "cpu" then
    return target.ranks
  end
  local count = math.min(target.device.alike, #target.ranks)
  return tables.map(tables.range(0, count - 1), function(rank)
    return target.ranks[rank * #target.ranks // count + 1]
  end)
end

--- The most ranks that use one device.
---@param target Target
---@param ranks? integer in place of the target's
---@return integer
function common.ranks_per_device(target, ranks)
  return math.ceil((ranks or target.ranks and #target.ranks or 1) / target.device.alike)
end

--- The bytes that each of one rank's equal buffers may have.
---@param target Target
---@param buffers number on the device
---@param host_copies number as many more on the host, for verification
---@param ranks? integer in place of the target's
---@return integer
function common.largest_buffer(target, buffers, host_copies, ranks)
  local device = target.device --[[@as Device]]
  ranks = ranks or target.ranks and #target.ranks or 1
  local on_host = host_copies + (device.shares_host_memory and buffers or 0)
  local by_device = device.memory_bytes / (buffers * common.ranks_per_device(target, ranks))
  local by_host = (target.machine.memory_bytes or math.huge) / (on_host * ranks)
  return math.floor(math.min(device.max_allocation_bytes, 0.9 * math.min(by_device, by_host)))
end

--- Besides the configuration and `more`, a template gets `description`; and `element_bytes`, where
--- there is a type. `% include("opencl/types.cl.in")` declares `real`.
---@param name string of the template
---@param config Config
---@param more? table<string, any>
---@return Variant
function common.variant(name, config, more)
  -- One source serves every size and number of queues, so the driver's cache builds it once.
  local shown = tables.merge(config)
  shown.n, shown.replications, shown.layout = nil, nil, nil
  local derived =
    { description = tables.describe(shown), element_bytes = common.element_bytes[config.type] }
  return { opencl = template.render(name, tables.merge(config, derived, more or {})) }
end

return common
