-- HPC Challenge's rule on sizes: a problem takes a good part of the memory.
local text = require("support.text")

local official = {}

--- The remark for data under a quarter of their part of the memory, which is divided among those
--- that each have a problem of their own.
---@param what string the data, in the plural
---@param bytes number
---@param target {machine: Machine, goal: {mode: string}?, nodes: integer?}
---@return string[] remarks none where the size will do
function official.too_small(what, bytes, target)
  local mode = target.goal and target.goal.mode
  local owners = (mode == "single" or mode == "star") and #target.machine.cpus or 1
  local nodes = mode == "mpi" and target.nodes or 1
  local least = nodes * (target.machine.memory_bytes or 0) // (4 * owners)
  local format = "too small for HPC Challenge's rules: %s take %s, not at least %s"
  return { bytes < least and format:format(what, text.bytes(bytes), text.bytes(least)) or nil }
end

return official
