-- A figure against two parameters: the better, the darker.
local markup = require("results.html.markup")
local wording = require("results.wording")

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
local function written(cell)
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

---@param data Heat
---@return string
return function(data)
  local rows = markup.each(data.rows, function(row)
    return "<tr>" .. header(row.label) .. markup.each(row.cells, written) .. "</tr>\n"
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
