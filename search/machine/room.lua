-- The memory that a default size may fill, of a node and of one process.
local limits = require("search.machine.limits")
local powers = require("support.powers")

local room = {}

--- Scripts that check the memory are rendered from these too.
local RESERVES = {
  rank_resident_bytes = 16 << 20,
  -- Open MPI and OpenBLAS map this much besides a program's data, and barely touch it.
  process_mapped_bytes = 384 << 20,
  thread_mapped_bytes = 128 << 20,
  least_share_of_a_limit = 1 / 8,
}
room.RESERVES = RESERVES

--- With this share available, the default 80% fits, and sizes stay the same from run to run.
local IDLE_SHARE = 0.85
local SIGNIFICANT_BITS = 4
local LEAST_BYTES = 8 << 20 -- Every benchmark has a size that fits this.

--- The CPUs' own memory that the job may use, whatever is in use now.
---@param machine Machine
---@return integer?
function room.capacity(machine)
  return limits.least(machine.memory_bytes, machine.main_memory_bytes)
end

--- The capacity, or less where other work holds some. It moves in steps, so that a resumed tune
--- mostly meets the sizes of its earlier trials.
---@param machine Machine
---@return integer?
function room.available(machine)
  local capacity, free = room.capacity(machine), machine.memory_available_bytes
  if not (capacity and free) then
    return capacity
  end
  free = math.max(free - machine.cores * RESERVES.rank_resident_bytes, LEAST_BYTES)
  if free >= IDLE_SHARE * capacity then
    return capacity
  end
  return powers.truncated(free, SIGNIFICANT_BITS)
end

--- What `ulimit -v` and `-d` leave for the data of a process; infinite without them.
---@param machine Machine
---@param threads integer
---@return number
function room.of_a_process(machine, threads)
  local limit = machine.process_memory_bytes or math.huge
  local reserve = RESERVES.process_mapped_bytes + threads * RESERVES.thread_mapped_bytes
  return math.max(limit - reserve, RESERVES.least_share_of_a_limit * limit)
end

--- What so many equal processes of a node may take together; infinite where nothing is known.
---@param machine Machine
---@param processes integer
---@param threads integer of each
---@return number
function room.of_processes(machine, processes, threads)
  local each = room.of_a_process(machine, threads)
  return math.min(room.available(machine) or math.huge, processes * each)
end

return room
