-- Describes the part of a machine that this job may use.
local host = require("host")
local isa = require("generator.isa")
local layouts = require("search.machine.layouts")
local limits = require("search.machine.limits")
local probe = require("host.machine")
local text = require("support.text")
local topology = require("search.machine.topology")

--- A topology file says nothing of the ISA, the quota or free memory, so those are nil for one.
---@class Machine
---@field host string
---@field cpu string the model's name, for display only
---@field architecture string
---@field isa? "avx512"|"avx2"|"neon"|"portable"
---@field features string[] sorted
---@field vector_bytes? integer
---@field vector_registers? integer
---@field caches {l1: integer?, l2: integer?, l3: integer?, line: integer} bytes of one cache
---@field packages integer those with a usable core
---@field numa_nodes integer
---@field cores integer
---@field cpus integer[] one OS number for each usable core, in rising order
---@field memory_bytes? integer what the job may use; the same from run to run
---@field memory_available_bytes? integer what it could allocate now
---@field cpu_quota? number in CPUs
---@field warnings string[]
---@field layouts Layout[] one for each of layouts.names

local USUAL_LINE_BYTES = 64

---@param machine Machine
---@param format string
---@param ... any
local function warn(machine, format, ...)
  table.insert(machine.warnings, format:format(...))
end

---@param machine Machine
---@param found Topology
local function warn_of_distant_memory(machine, found)
  local distant_cpus, in_use = {}, {}
  for _, core in ipairs(found.cores) do
    in_use[core.memory_node] = true
    if core.numa ~= core.memory_node then
      table.insert(distant_cpus, core.cpu)
    end
  end
  if #distant_cpus > 0 then
    local format = "CPUs %s have no memory of their own and will use another NUMA node's"
    warn(machine, format, text.cpu_list(distant_cpus))
  end

  local spare_nodes, spare_bytes = {}, 0
  for _, node in ipairs(found.nodes) do
    if node.bytes and not in_use[node.number] then
      table.insert(spare_nodes, node.number)
      spare_bytes = spare_bytes + node.bytes
    end
  end
  if spare_bytes > 0 then
    local format = "%s of memory is not the nearest to any usable core (NUMA %s)"
    warn(machine, format, text.bytes(spare_bytes), text.cpu_list(spare_nodes))
  end
end

---@param found Topology
---@param cores TopologyCore[] those to use
---@return Machine
local function describe(found, cores)
  local memory = 0
  for _, node in ipairs(found.nodes) do
    memory = memory + (node.bytes or 0)
  end
  local caches = found.caches
  local placed = { layouts = layouts.build(cores) }
  local cpus = layouts.find(placed, "node").ranks[1].cpus
  ---@type Machine
  local machine = {
    host = found.host or "unknown",
    cpu = found.cpu and found.cpu:match("^%s*(.-)%s*$") or "unknown",
    architecture = found.architecture or "unknown",
    features = {},
    caches = {
      l1 = caches.l1,
      l2 = caches.l2,
      l3 = caches.l3,
      line = caches.line or USUAL_LINE_BYTES,
    },
    packages = #layouts.find(placed, "package").ranks,
    numa_nodes = #found.nodes,
    cores = #cores,
    cpus = table.move(cpus, 1, #cpus, 1, {}),
    memory_bytes = memory > 0 and memory or nil,
    warnings = {},
    layouts = placed.layouts,
  }
  warn_of_distant_memory(machine, found)
  return machine
end

---@param machine Machine
local function add_isa(machine)
  machine.features = probe.features()
  table.sort(machine.features)
  machine.isa = isa.best(machine.features)
  local set = isa.sets[machine.isa]
  machine.vector_bytes, machine.vector_registers = set.bytes, set.registers
end

---@return Machine
local function this_machine()
  local found, ignored = topology.of_this_machine()
  local job = limits.read("")
  -- Threads beyond the quota would be stopped in turn, and the others would wait for them.
  local count = math.max(math.floor(math.min(job.cpu_quota or math.huge, #found.cores)), 1)
  local machine = describe(found, table.move(found.cores, 1, count, 1, {}))
  machine.host = host.hostname()
  machine.cpu_quota = job.cpu_quota
  machine.memory_bytes = limits.least(machine.memory_bytes, job.memory_bytes)
  machine.memory_available_bytes = limits.least(machine.memory_bytes, job.memory_available_bytes)
  add_isa(machine)
  if job.cpu_quota and job.cpu_quota < #found.cores then
    local format = "this job's CPU quota is %g, so it uses %d of the %d cores that it may run on"
    warn(machine, format, job.cpu_quota, count, #found.cores)
  end
  for _, name in ipairs(ignored) do
    warn(machine, "%s is ignored, since hwloc must describe the real machine", name)
  end
  return machine
end

---@param options? {topology: string?} the path of hwloc XML, to describe instead of this machine
---@return Machine
return function(options)
  if options and options.topology then
    local found = topology.from_file(options.topology)
    return describe(found, found.cores)
  end
  return this_machine()
end
