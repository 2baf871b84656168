-- The set-up of a tune as labelled text: for its provenance, and to tell what differs between two.
local tables = require("support.tables")
local text = require("support.text")

local setup = {}

---@class Fact
---@field label string
---@field text string
---@field is_incidental? boolean it may differ between two runs of one set-up

local UNKNOWN = "not recorded"

---@param machine Machine
---@return string
local function topology(machine)
  local caches = tables.map({ "l1", "l2", "l3" }, function(level)
    return machine.caches[level]
      and (", %s %s"):format(level:upper(), text.bytes(machine.caches[level]))
  end)
  return ("%s, %s, %s%s"):format(
    text.counted(machine.cores, "core"),
    text.counted(machine.packages, "package"),
    text.counted(machine.numa_nodes, "NUMA node"),
    table.concat(caches)
  )
end

---@param list? string[]
---@param separator string
---@return string?
local function joined(list, separator)
  return list and list[1] and table.concat(list, separator)
end

---@param document Document
---@return {[1]: string, [2]: any, is_incidental: boolean?}[]
local function entries(document)
  local machine, origin = document.machine, document.provenance or {}
  local system, variables = machine.system or {}, origin.environment or {}
  return tables.join(
    {
      { "Host", machine.host },
      { "CPU", machine.cpu },
      { "Vector ISA", machine.isa },
      { "Microcode", system.microcode },
      { "Firmware", system.firmware },
      { "Topology", topology(machine) },
      { "CPUs used", text.cpu_list(machine.cpus) },
      { "CPU quota", machine.cpu_quota },
      { "Memory", machine.memory_bytes and text.bytes(machine.memory_bytes) },
      { "Distribution", system.distribution },
      { "Kernel", system.kernel },
      { "Governor", system.governor },
      { "Energy preference", system.preference },
      { "Turbo boost", system.boost },
      { "SMT", system.smt == "notsupported" and "not supported" or system.smt },
      { "Huge pages", system.huge_pages },
      { "Compilers", joined(document.compilers, "; ") },
      { "BLIS", origin.blis },
      { "MPI", origin.mpi },
      { "Launcher", origin.launcher },
      { "OpenCL", origin.opencl },
      { "Site", origin.site },
      { "Flopsmith", document.version },
      { "Seed", origin.seed },
      {
        "Command",
        joined(tables.map(origin.command or {}, text.shell_quote), " "),
        is_incidental = true,
      },
      { "Started", document.started, is_incidental = true },
    },
    tables.map(tables.keys(origin.blas or {}), function(path)
      return { "SHA-256 of " .. path, origin.blas[path] }
    end),
    tables.map(tables.keys(variables), function(name)
      return { "$" .. name, variables[name] }
    end)
  )
end

--- Those that the system gave, in a fixed order.
---@param document Document
---@return Fact[]
function setup.facts(document)
  return tables.map(entries(document), function(entry)
    return entry[2]
      and { label = entry[1], text = tostring(entry[2]), is_incidental = entry.is_incidental }
  end)
end

--- The facts that are not the same in all, with a text for each document.
---@param documents Document[]
---@return {label: string, texts: string[], is_incidental: boolean?}[]
function setup.differences(documents)
  local lists = tables.map(documents, setup.facts)
  local all = tables.distinct(tables.join(table.unpack(lists)), function(fact)
    return fact.label
  end)
  return tables.map(all, function(fact)
    local texts = tables.map(tables.range(1, #lists), function(index)
      local own = lists[index][tables.index(tables.field(lists[index], "label"), fact.label)]
      local is_unset = fact.label:find("^%$") and documents[index].provenance
      return own and own.text or is_unset and "not set" or UNKNOWN
    end)
    local differs = #tables.distinct(texts) > 1
    return differs and { label = fact.label, texts = texts, is_incidental = fact.is_incidental }
      or nil
  end)
end

--- What has changed since a tune, as far as that recorded it.
---@param before Document
---@param now Document
---@return {label: string, before: string, now: string}[]
function setup.changes(before, now)
  return tables.map(setup.differences({ before, now }), function(fact)
    local old, new = table.unpack(fact.texts)
    return not fact.is_incidental
        and old ~= UNKNOWN
        and { label = fact.label, before = old, now = new }
      or nil
  end)
end

return setup
