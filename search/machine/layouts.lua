-- Ways to divide a machine's cores among ranks, with one thread on each core.
local even = require("search.machine.even")
local failure = require("support.failure")
local tables = require("support.tables")
local text = require("support.text")

local layouts = {}

---@class Rank
---@field cpus integer[] OS numbers in rising order, one for each thread
---@field numa integer[] OS numbers of the nodes whose memory is nearest to those CPUs

---@class Layout
---@field name string
---@field ranks Rank[] neighbours in the machine are neighbours here

--- From the most ranks to the fewest, on a usual machine.
layouts.names = { "core", "l3", "numa", "package", "node" }

--- For each layout, what the cores of one rank have in common.
---@type table<string, fun(core: TopologyCore): string|integer>
local DOMAINS = {
  core = function(core)
    return core.cpu
  end,
  -- Without an L3, the next thing that cores share is their way to memory.
  l3 = function(core)
    return core.l3 or ("package %s, node %s"):format(core.package, core.numa)
  end,
  -- Cores without a node reach all memory from afar, and would hold back those that have one.
  numa = function(core)
    return core.numa or ("package %s"):format(core.package)
  end,
  package = function(core)
    return core.package or "none"
  end,
  node = function()
    return "all"
  end,
}

---@param cores TopologyCore[]
---@return Rank
local function rank_of(cores)
  local rank, listed = { cpus = {}, numa = {} }, {}
  for _, core in ipairs(cores) do
    table.insert(rank.cpus, core.cpu)
    if not listed[core.memory_node] then
      listed[core.memory_node] = true
      table.insert(rank.numa, core.memory_node)
    end
  end
  table.sort(rank.cpus)
  table.sort(rank.numa)
  return rank
end

---@param name string
---@param cores TopologyCore[]
---@return Layout
local function divide(name, cores)
  local groups, by_domain = {}, {}
  for _, core in ipairs(cores) do
    local domain = DOMAINS[name](core)
    if not by_domain[domain] then
      by_domain[domain] = {}
      table.insert(groups, by_domain[domain])
    end
    table.insert(by_domain[domain], core)
  end
  local ranks = {}
  for index, group in ipairs(groups) do
    ranks[index] = rank_of(group)
  end
  return { name = name, ranks = ranks }
end

---@param cores TopologyCore[]
---@return Layout[] layouts one for each of layouts.names
function layouts.build(cores)
  local built = {}
  for index, name in ipairs(layouts.names) do
    built[index] = divide(name, cores)
  end
  return built
end

---@param layout Layout
---@return string
local function placement(layout)
  local lists = {}
  for index, rank in ipairs(layout.ranks) do
    lists[index] = text.cpu_list(rank.cpus)
  end
  return table.concat(lists, " ")
end

--- The first of the machine's layouts that places ranks just as this one does.
---@param machine {layouts: Layout[]}
---@param layout Layout
---@return Layout
function layouts.first_like(machine, layout)
  for _, other in ipairs(machine.layouts) do
    if placement(other) == placement(layout) then
      return other
    end
  end
  return layout
end

--- Layouts that come out the same are given once, under the first of their names.
---@param machine {layouts: Layout[]}
---@return Layout[]
function layouts.distinct(machine)
  local distinct = {}
  for _, layout in ipairs(machine.layouts) do
    if layouts.first_like(machine, layout) == layout then
      table.insert(distinct, layout)
    end
  end
  return distinct
end

--- The subsets with equal ranks, of those layouts that lack them; each is named as in "l3-even".
---@param machine {layouts: Layout[]}
---@param cores TopologyCore[]
---@return Layout[]
function layouts.build_even(machine, cores)
  local by_cpu, slow_cpus, subsets = {}, {}, {}
  for _, core in ipairs(cores) do
    by_cpu[core.cpu] = core
    slow_cpus[#slow_cpus + 1] = core.is_slow and core.cpu or nil
  end
  slow_cpus = #slow_cpus < #cores and slow_cpus or {}
  for _, layout in ipairs(layouts.distinct(machine)) do
    local ranks = tables.map(even.subset(layout, slow_cpus) or {}, function(cpus)
      return rank_of(tables.map(cpus, function(cpu)
        return by_cpu[cpu]
      end))
    end)
    subsets[#subsets + 1] = ranks[1] and { name = layout.name .. "-even", ranks = ranks } or nil
  end
  return subsets
end

--- What a search of HPL tries.
---@param machine {layouts: Layout[], even_layouts: Layout[]?}
---@return Layout[]
function layouts.searched(machine)
  return layouts.distinct({ layouts = tables.join(machine.layouts, machine.even_layouts or {}) })
end

--- Letter case is ignored. An unknown name is a usage failure.
---@param machine {layouts: Layout[], even_layouts: Layout[]?}
---@param name string
---@return Layout
function layouts.find(machine, name)
  local all = tables.join(machine.layouts, machine.even_layouts or {})
  local names = tables.field(all, "name")
  return all[tables.index(names, name:lower())]
    or failure.usage("%s", text.unknown("layout", name, names))
end

--- The likely best for HPL: a rank's threads share an L3 and their memory, and ranks are equal.
---@param machine Machine
---@return Layout
function layouts.preferred(machine)
  local l3, numa = layouts.find(machine, "l3"), layouts.find(machine, "numa")
  local finer = layouts.first_like(machine, #numa.ranks > #l3.ranks and numa or l3)
  local subsets = machine.even_layouts or {}
  local subset = subsets[tables.index(tables.field(subsets, "name"), finer.name .. "-even")]
  return subset and layouts.first_like({ layouts = layouts.searched(machine) }, subset) or finer
end

--- The ranks of one node. With smt = 1, each has all hardware threads of its cores.
---@param machine Machine
---@param config {layout: string, smt: integer?}
---@return Rank[]
function layouts.ranks(machine, config)
  local ranks = layouts.find(machine, config.layout).ranks
  if config.smt ~= 1 or not machine.siblings then
    return ranks
  end
  local by_first = {}
  for _, siblings in ipairs(machine.siblings) do
    by_first[siblings[1]] = siblings
  end
  return tables.map(ranks, function(rank)
    local cpus = {}
    for _, cpu in ipairs(rank.cpus) do
      table.move(by_first[cpu], 1, #by_first[cpu], #cpus + 1, cpus)
    end
    table.sort(cpus)
    return { cpus = cpus, numa = rank.numa }
  end)
end

---@param machine Machine
---@return Parameter
function layouts.smt_parameter(machine)
  local values = machine.siblings and { 0, 1 } or { 0 }
  return { "smt", values, doc = "1 runs a thread on every hardware thread, where cores have more" }
end

return layouts
