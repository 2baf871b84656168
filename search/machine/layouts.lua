-- Ways to divide a machine's cores among ranks, with one thread on each core.
local failure = require("support.failure")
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

--- Letter case is ignored. An unknown name is a usage failure.
---@param machine {layouts: Layout[]}
---@param name string
---@return Layout
function layouts.find(machine, name)
  local by_name = {}
  for _, layout in ipairs(machine.layouts) do
    by_name[layout.name] = layout
  end
  return by_name[name:lower()] or failure.usage("%s", text.unknown("layout", name, layouts.names))
end

---@param machine Machine
---@return Layout[]
function layouts.searched(machine)
  return layouts.distinct(machine)
end

---@param machine Machine
---@param config {layout: string, smt: integer?}
---@return Rank[]
function layouts.ranks(machine, config)
  return layouts.find(machine, config.layout).ranks
end

---@param _ Machine
---@return Parameter
function layouts.smt_parameter(_)
  return { "smt", { 0 }, doc = "1 puts a thread on every hardware thread of a core" }
end

return layouts
