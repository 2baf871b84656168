-- How much CPU time and memory Linux lets this job use.
local cgroup = require("search.machine.cgroup")
local files = require("support.files")
local host_machine = require("host.machine")
local tables = require("support.tables")

local limits = {}

local ROOM = { "main_memory_bytes", "memory_available_bytes", "process_memory_bytes" }
local FREE_OF_A_NODE = { "MemFree", "Active%(file%)", "Inactive%(file%)" }

---@class Limits
---@field cpu_quota? number in CPUs
---@field memory_bytes? integer the least of the installed memory and the groups' limits
---@field memory_available_bytes? integer what could be allocated now, file cache included
---@field process_memory_bytes? integer the less of `ulimit -v` and `ulimit -d`

---@generic T: number
---@param a T?
---@param b T?
---@return T?
function limits.least(a, b)
  return a and b and math.min(a, b) or a or b
end

--- Gives nil for a missing file, and for the "max" and "-1" that mean no limit.
---@param path string
---@param pattern? string captures the digits; by default, the first word
---@return integer?
local function read_number(path, pattern)
  local digits = ("\n" .. (files.read(path) or "")):match(pattern or "^\n(%d+)")
  return digits and math.tointeger(tonumber(digits))
end

---@param path string a file of "name value" lines
---@param name string
---@return integer?
local function read_entry(path, name)
  return read_number(path, "\n" .. name .. ":?%s+(%d+)")
end

---@param folder string
---@return number? cpus
local function cpu_quota(folder)
  local time = read_number(folder .. "/cpu.max") or read_number(folder .. "/cpu.cfs_quota_us")
  local period = read_number(folder .. "/cpu.max", " (%d+)")
    or read_number(folder .. "/cpu.cfs_period_us")
  return time and period and period > 0 and time / period or nil
end

--- The part of MemAvailable that lies on other NUMA nodes, such as a GPU's.
---@param root string
---@param own integer[] OS numbers
---@return integer bytes
local function available_elsewhere(root, own)
  local folder, kibibytes = root .. "/sys/devices/system/node", 0
  for _, name in ipairs(files.kind(folder) and files.list(folder) or {}) do
    local number = tonumber(name:match("^node(%d+)$") or "")
    local path = ("%s/%s/meminfo"):format(folder, name)
    for _, entry in ipairs(number and not tables.index(own, number) and FREE_OF_A_NODE or {}) do
      kibibytes = kibibytes + (read_entry(path, "Node %d+ " .. entry) or 0)
    end
  end
  return kibibytes * 1024
end

---@param root string prefix of every path; "" on a running system
---@param numa_nodes? integer[] OS numbers of those whose memory counts; by default, all
---@return Limits
function limits.read(root, numa_nodes)
  local kibibytes = read_entry(root .. "/proc/meminfo", "MemTotal")
  local quota, memory = nil, kibibytes and kibibytes * 1024
  local available = host_machine.available_memory(root)
  if available and numa_nodes then
    available = math.max(available - available_elsewhere(root, numa_nodes), 0)
  end
  for _, folder in ipairs(cgroup.folders(root, "cpu")) do
    quota = limits.least(quota, cpu_quota(folder))
  end
  for _, folder in ipairs(cgroup.folders(root, "memory")) do
    local limit, left = host_machine.group_memory(folder)
    memory, available = limits.least(memory, limit), limits.least(available, left)
  end
  local own = root .. "/proc/self/limits"
  return {
    cpu_quota = quota,
    memory_bytes = memory,
    memory_available_bytes = available,
    process_memory_bytes = limits.least(
      read_entry(own, "Max address space"),
      read_entry(own, "Max data size")
    ),
  }
end

--- One description stands for several nodes, so it gets the least room of them all.
---@param machine Machine
---@param other Machine
function limits.tighten(machine, other)
  for _, name in ipairs(ROOM) do
    machine[name] = limits.least(machine[name], other[name])
  end
end

return limits
