-- Where a machine's cores lie, and which rank has each. Drawings are made from this.
local tables = require("support.tables")

local machine_map = {}

--- Neighbouring cores that share their package, their memory and their L3.
---@class MapCell
---@field public package integer counted from 0
---@field numa integer OS number of the node that has their memory
---@field l3? integer counted from 0
---@field cores {cpu: integer, rank: integer?}[] ranks are counted from 0

---@param ranks {cpus: integer[]}[]
---@return table<integer, integer> counted from 0
function machine_map.rank_by_cpu(ranks)
  local found = {}
  for index, rank in ipairs(ranks) do
    for _, cpu in ipairs(rank.cpus) do
      found[cpu] = index - 1
    end
  end
  return found
end

---@param machine Machine
---@param ranks {cpus: integer[]}[]
---@return MapCell[] in the order of the machine
function machine_map.cells(machine, ranks)
  local function domain_by_cpu(name)
    return machine_map.rank_by_cpu(tables.named(machine.layouts, name).ranks)
  end
  local package_of, l3_of = domain_by_cpu("package"), domain_by_cpu("l3")
  local rank_of, cells, by_place = machine_map.rank_by_cpu(ranks), {}, {}
  for _, core in ipairs(tables.named(machine.layouts, "core").ranks) do
    local cpu = core.cpus[1]
    local cell = { package = package_of[cpu], numa = core.numa[1] }
    cell.l3 = machine.caches.l3 and l3_of[cpu]
    local place = tables.describe(cell)
    if not by_place[place] then
      by_place[place] = tables.merge(cell, { cores = {} })
      table.insert(cells, by_place[place])
    end
    table.insert(by_place[place].cores, { cpu = cpu, rank = rank_of[cpu] })
  end
  return cells
end

return machine_map
