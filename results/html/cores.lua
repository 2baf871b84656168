-- A machine as boxes within boxes: packages, NUMA nodes, L3 caches and cores. They wrap like words,
-- so a core keeps its size however many there are.
local markup = require("results.html.markup")
local tables = require("support.tables")

---@class Cores
---@field cells MapCell[]
---@field l3? string the size of one
---@field has_ranks boolean

local TINTS, FEW_CORES = 4, 16

--- One box for each value of a field.
---@param cells MapCell[]
---@param field "package"|"numa"
---@param title string
---@param inside fun(cells: MapCell[]): string
---@return string
local function boxes(cells, field, title, inside)
  return markup.each(tables.distinct(tables.field(cells, field)), function(number)
    local own = tables.filter(cells, function(cell)
      return cell[field] == number
    end)
    local format = '<div class="%s"><h5>%s %d</h5><div>%s</div></div>\n'
    return format:format(field, title, number, inside(own))
  end)
end

---@param data Cores
---@return string
return function(data)
  local function core(one)
    if one.rank then
      return ('<span class="tint%d"><b>%d</b>%d</span>'):format(one.rank % TINTS, one.rank, one.cpu)
    end
    return data.has_ranks and ('<span class="idle"><b>-</b>%d</span>'):format(one.cpu)
      or ('<span class="tint0">%d</span>'):format(one.cpu)
  end
  local function cache(cell)
    local cores = "<div>" .. markup.each(cell.cores, core) .. "</div>"
    local format = '<div class="l3"><h5>L3 %d, %s</h5>%s</div>\n'
    return cell.l3 and format:format(cell.l3, markup.escape(data.l3), cores) or cores
  end
  local count = #tables.join(table.unpack(tables.field(data.cells, "cores")))
  local opening = ('<div class="cores%s">'):format(count <= FEW_CORES and " few" or "")
  return opening
    .. boxes(data.cells, "package", "Package", function(of_package)
      return boxes(of_package, "numa", "NUMA node", function(of_node)
        return markup.each(of_node, cache)
      end)
    end)
    .. "</div>"
end
