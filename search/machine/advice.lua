-- What holds a machine back, and the remedy.
local statistics = require("support.statistics")
local tables = require("support.tables")
local text = require("support.text")

---@class Advice
---@field name string
---@field problem string
---@field remedy string

---@alias Rule fun(machine: Machine, system: System): string?, string? the problem and its remedy

local NOTABLE_LOAD = 0.5
local UNEVEN_MEMORY = 1.2 -- firmware and the kernel take a few percent of some nodes

--- By library: its kernels for CPUs without wide vectors, and how to choose others.
local GENERIC = {
  BLIS = { "generic", remedy = "set BLIS_ARCH_TYPE as a tuned run-hpl.sh does" },
  OpenBLAS = { "prescott", "core2", "nehalem", "barcelona", remedy = "set OPENBLAS_CORETYPE" },
}

---@type table<string, Rule>
local RULES = {}

function RULES.governor(_, system)
  -- With a driver that takes a preference, "powersave" only means that the hardware decides.
  if
    system.governor
    and system.governor ~= "performance"
    and system.preference ~= "performance"
  then
    return ("the CPU governor is %s, which trades clock speed for power"):format(system.governor),
      "as root: cpupower frequency-set -g performance"
  end
end

function RULES.boost(_, system)
  if system.boost == "off" then
    return "turbo boost is off", "turn it on in the firmware, or in /sys/devices/system/cpu"
  end
end

function RULES.huge_pages(_, system)
  if system.huge_pages == "never" then
    return "transparent huge pages are off, so large matrices miss the TLB",
      "as root: echo madvise >/sys/kernel/mm/transparent_hugepage/enabled"
  end
end

function RULES.blas(machine, system)
  local kernels, slow, remedies = system.blas_kernels or {}, {}, {}
  for _, library in ipairs(machine.isa ~= "portable" and tables.keys(kernels) or {}) do
    if tables.index(GENERIC[library], kernels[library]:lower()) then
      table.insert(slow, ("%s picks its slow %s kernels"):format(library, kernels[library]))
      table.insert(remedies, ("update %s, or %s"):format(library, GENERIC[library].remedy))
    end
  end
  if slow[1] then
    return table.concat(slow, " and ") .. " on this CPU, in any program that does not choose",
      table.concat(remedies, "; ")
  end
end

function RULES.load(_, system)
  if (system.other_load or 0) >= NOTABLE_LOAD then
    return ("other work keeps about %.0f CPU(s) busy"):format(math.max(system.other_load, 1)),
      "stop it (top shows it), or ask for the node alone"
  end
end

function RULES.quota(machine)
  if machine.quota_binds then
    return ("a CPU quota of %g limits this job, and may pause it"):format(machine.cpu_quota),
      "remove the limit (cpu.max, docker --cpus), or limit the job by a cpuset instead"
  end
end

function RULES.memory(machine)
  local sizes = statistics.spread(machine.numa_bytes or { 1 })
  if sizes[2] > UNEVEN_MEMORY * sizes[1] then
    local format = "memory is uneven: NUMA nodes with cores have from %s to %s"
    return format:format(text.bytes(sizes[1]), text.bytes(sizes[2])),
      "fill all memory channels alike and look for a failed module; until then lower --memory"
  end
end

---@param machine Machine
---@return Advice[]
return function(machine)
  return tables.map(tables.keys(RULES), function(name)
    local problem, remedy = RULES[name](machine, machine.system or {})
    return problem and { name = name, problem = problem, remedy = remedy }
  end)
end
