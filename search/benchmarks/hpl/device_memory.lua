-- Whether a solve with its matrix on OpenCL devices fits.
local common = require("search.benchmarks.device_common")
local hpl_memory = require("search.benchmarks.hpl.memory")
local room = require("search.machine.room")
local tables = require("support.tables")
local workspace = require("host.workspace")

local device_memory = {}

local USABLE = 0.9 -- The rest of a memory is left to drivers, MPI and BLIS.
local HOST_TILE = { mr = 1, nr = 1 } -- The host factors its panels with BLIS, and packs nothing.

--- The share that the solve takes of whichever runs out first: the device's memory, its largest
--- allocation or the host's memory. It fits up to 1.
---@param c Config with n, nb, p, q and replications
---@param target Target
---@return number
function device_memory.load(c, target)
  local device = target.device --[[@as Device]]
  local ranks = c.p * c.q
  local largest = device.max_allocation_bytes
  -- The host keeps one panel, whatever the depth of the device's look-ahead.
  local test = { n = c.n, nb = c.nb, p = c.p, q = c.q, depth = 0, replications = c.replications }
  local bytes, least_allocation = workspace.device_bytes(test, HOST_TILE, largest)
  local on_host = hpl_memory.builtin(test, HOST_TILE)
    + (device.shares_host_memory and bytes * ranks or 0)
  return math.max(
    bytes * common.ranks_per_device(target, ranks) / (USABLE * device.memory_bytes),
    least_allocation / largest,
    on_host / (USABLE * room.of_processes(target.machine, ranks, 1))
  )
end

--- 0 if none fits.
---@param config Config with nb, p and q
---@param target Target
---@return integer
function device_memory.largest_n(config, target)
  return hpl_memory.largest_n(1, tables.merge({ replications = 1 }, config), function(c)
    return device_memory.load(c, target)
  end)
end

return device_memory
