-- The pictures that are made of HTML boxes. Unlike SVG, these wrap on a narrow page.
local markup = require("results.html.markup")
local tables = require("support.tables")
local wording = require("results.wording")

local boxes = {}

---@class Bar
---@field label string
---@field value number
---@field text string the value, as it is shown
---@field cells? Prose[] its row in the table
---@field is_chosen? boolean
---@field is_predicted? boolean
---@field is_bad? boolean

---@class Bars
---@field bars Bar[]
---@field most? number the value of a full bar; the greatest, unless given
---@field title? string of a panel

--- Bars start at zero, and have their labels beside them.
---@param data Bars
---@return string
function boxes.bars(data)
  local most = data.most or 0
  for _, bar in ipairs(data.bars) do
    most = math.max(most, bar.value)
  end
  local format = '<span>%s</span><div><i class="%s" style="width:%s"></i></div><span>%s</span>\n'
  return '<div class="bars">'
    .. markup.each(data.bars, function(bar)
      local label = markup.escape(bar.label)
      return format:format(
        bar.is_chosen and "<strong>" .. label .. "</strong>" or label,
        (bar.is_bad and "bad" or bar.is_chosen and "chosen" or "plain")
          .. (bar.is_predicted and " predicted" or ""),
        markup.percent(bar.value / most),
        markup.escape(bar.text)
      )
    end)
    .. "</div>"
end

---@param panels Bars[]
---@return string
function boxes.panels(panels)
  return '<div class="panels">'
    .. markup.each(panels, function(panel)
      return ("<div><h5>%s</h5>%s</div>"):format(markup.escape(panel.title), boxes.bars(panel))
    end)
    .. "</div>"
end

---@class HeatCell
---@field text string
---@field merit number as a share of the best
---@field is_chosen? boolean

---@class Heat
---@field corner string names both parameters
---@field columns string[]
---@field rows {label: string, cells: (HeatCell|false)[]}[]
---@field is_predicted? boolean

--- The least merit of each shade, from the darkest. They are fixed, so that noise is no pattern.
local SHADES = { 0.98, 0.95, 0.9, 0.8, 0.6, 0 }

---@param cell HeatCell|false
---@return string
local function heat_cell(cell)
  if not cell then
    return "<td></td>"
  end
  local shade = 1
  while cell.merit < SHADES[shade] do
    shade = shade + 1
  end
  local chosen = cell.is_chosen and " chosen" or ""
  return ('<td class="shade%d%s">%s</td>'):format(shade, chosen, markup.escape(cell.text))
end

---@param label string
---@return string
local function header(label)
  return "<th>" .. markup.escape(label) .. "</th>"
end

--- A figure against two parameters: the better, the darker.
---@param data Heat
---@return string
function boxes.heat(data)
  local rows = markup.each(data.rows, function(row)
    return "<tr>" .. header(row.label) .. markup.each(row.cells, heat_cell) .. "</tr>\n"
  end)
  local key = markup.each(SHADES, function(least, shade)
    local words = least > 0 and wording.percent(least) or "less"
    return ('<span class="shade%d">%s</span>'):format(shade, words)
  end)
  return ('<table class="heat%s"><tr>%s</tr>\n%s</table><p class="key">%s of the best</p>'):format(
    data.is_predicted and " predicted" or "",
    header(data.corner) .. markup.each(data.columns, header),
    rows,
    key
  )
end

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
local function nested(cells, field, title, inside)
  return markup.each(tables.distinct(tables.field(cells, field)), function(number)
    local own = tables.having(cells, { [field] = number })
    local format = '<div class="%s"><h5>%s %d</h5><div>%s</div></div>\n'
    return format:format(field, title, number, inside(own))
  end)
end

--- A machine as boxes within boxes: packages, NUMA nodes, L3 caches and cores.
---@param data Cores
---@return string
function boxes.cores(data)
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
  local count = #tables.flat(tables.field(data.cells, "cores"))
  local opening = ('<div class="cores%s">'):format(count <= FEW_CORES and " few" or "")
  return opening
    .. nested(data.cells, "package", "Package", function(of_package)
      return nested(of_package, "numa", "NUMA node", function(of_node)
        return markup.each(of_node, cache)
      end)
    end)
    .. "</div>"
end

return boxes
