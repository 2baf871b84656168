-- The caches that a benchmark of main memory has to outgrow.
local layouts = require("search.machine.layouts")
local tables = require("support.tables")

local caches = {}

--- STREAM's rule: data are in main memory from so many times the last-level caches.
caches.MARGIN = 4

--- Some drivers report a GPU's first level, not its last. This is the last of AMD's MI300.
local LEAST_DEVICE_CACHE = 256 << 20

--- The bytes of all the last-level caches that these CPUs use.
---@param machine Machine
---@param cpus integer[]
---@return integer
function caches.of_cpus(machine, cpus)
  if not machine.caches.l3 then
    return (machine.caches.l2 or 0) * #cpus
  end
  local used = tables.filter(layouts.find(machine, "l3").ranks, function(domain)
    return tables.find(domain.cpus, function(cpu)
      return tables.index(cpus, cpu)
    end)
  end)
  return machine.caches.l3 * #used
end

--- The same for the devices that so many ranks use. A driver reports only one of a CPU's caches.
---@param target Target
---@param ranks integer
---@return integer
function caches.of_devices(target, ranks)
  local device = target.device --[[@as Device]]
  if device.kind == "cpu" then
    return caches.of_cpus(target.machine, target.cpus)
  end
  return math.max(device.cache_bytes, LEAST_DEVICE_CACHE) * math.min(ranks, device.alike)
end

return caches
