-- How a machine's cores differ: reserved, slower, with SMT, or in domains of unequal size.
local failure = require("support.failure")
local layouts = require("search.machine.layouts")
local statistics = require("support.statistics")
local tables = require("support.tables")
local text = require("support.text")

local core_kinds = {}

--- The cores that a site keeps for its system. One named CPU reserves its whole core.
---@alias Reserved {cpus: integer[]?, first_of_l3: boolean?}

---@param machine Machine
local function warn_of_uneven_ranks(machine)
  local subsets = machine.even_layouts or {}
  if machine.slow_cpus then
    local format = "CPUs %s are slower cores, which hold back the others; a tune also tries %s"
    local names = table.concat(tables.field(subsets, "name"), " and ")
    local slow = text.cpu_list(machine.slow_cpus)
    return table.insert(machine.warnings, format:format(slow, names .. ", without them"))
  end
  for _, subset in ipairs(subsets) do
    local whole = layouts.find(machine, (subset.name:gsub("%-even$", "")))
    local sizes = statistics.spread(tables.map(tables.field(whole.ranks, "cpus"), rawlen))
    local format = "the ranks of layout %s have %d to %d cores, and the smallest sets the pace; "
      .. "a tune also tries %s, with %d x %d cores"
    local kept = #subset.ranks[1].cpus
    local warning = format:format(whole.name, sizes[1], sizes[2], subset.name, #subset.ranks, kept)
    table.insert(machine.warnings, warning)
  end
end

--- The lowest CPU of each of these cores, in rising order; nil for none.
---@param cores TopologyCore[]
---@param is_meant fun(core: TopologyCore): any
---@return integer[]?
local function cpus_of(cores, is_meant)
  local cpus = tables.field(tables.filter(cores, is_meant), "cpu")
  table.sort(cpus)
  return cpus[1] and cpus
end

---@param machine Machine
---@param cores TopologyCore[]
function core_kinds.add_differences(machine, cores)
  local slow = cpus_of(cores, function(core)
    return core.pace < 1
  end)
  machine.slow_cpus = slow and #slow < #cores and slow or nil
  machine.slow_core_share = machine.slow_cpus and statistics.spread(tables.field(cores, "pace"))[1]
  local subsets = layouts.build_even(machine, cores)
  machine.even_layouts = subsets[1] and subsets
  machine.siblings = cpus_of(cores, function(core)
    return core.siblings[2]
  end) and tables.field(cores, "siblings")
  warn_of_uneven_ranks(machine)
end

---@param cores TopologyCore[]
---@param reserved? Reserved
---@return TopologyCore[] free
---@return integer[]? reserved_cpus
function core_kinds.without_reserved(cores, reserved)
  local rule = reserved or {}
  local function is_reserved(core)
    return rule.first_of_l3 and core.leads_l3
      or tables.find(core.siblings, function(cpu)
        return tables.index(rule.cpus or {}, cpu)
      end)
  end
  local free = tables.filter(cores, function(core)
    return not is_reserved(core)
  end)
  if #free == 0 then
    failure.usage("the site reserves every core that this job may use")
  end
  return free, cpus_of(cores, is_reserved)
end

return core_kinds
