-- Whether a solve with its matrix on OpenCL devices fits. The sizes follow runtime/hpcc/hpl/.
local common = require("search.benchmarks.device_common")
local hpl_memory = require("search.benchmarks.hpl.memory")
local room = require("search.machine.room")
local tables = require("support.tables")

local device_memory = {}

local DOUBLE_BYTES = 8
local USABLE = 0.9 -- of a memory; drivers, MPI and BLIS need some
local PADDING = 32 -- columns of each buffer

--- The share that the solve takes of whichever runs out first: the device's memory, its largest
--- allocation or the host's memory. It fits up to 1.
---@param c Config with n, nb, p, q and replications
---@param target Target
---@return number
function device_memory.load(c, target)
  local device = target.device --[[@as Device]]
  local ranks = c.p * c.q
  local nb = math.min(c.nb, c.n) + 0.0
  local panels = math.ceil(c.n / nb)
  local rows, columns = math.ceil(panels / c.p) * nb, math.ceil((panels + 1) / c.q) * nb
  -- Beside the matrix: U, packed U and swapped rows; two panels, and a packed L for each queue.
  local bytes = DOUBLE_BYTES * (rows + 4 * nb) * (columns + (2 + c.replications) * (nb + PADDING))
  local on_host = hpl_memory.builtin({ n = c.n, nb = c.nb, p = c.p, q = c.q, depth = 0 })
    + (device.shares_host_memory and bytes * ranks or 0)
  return math.max(
    bytes * common.ranks_per_device(target, ranks) / (USABLE * device.memory_bytes),
    DOUBLE_BYTES * (rows + nb) * (nb + PADDING) / device.max_allocation_bytes,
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
