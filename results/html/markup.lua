-- Pieces of HTML and SVG.
local blocks = require("results.blocks")
local tables = require("support.tables")
local text = require("support.text")

local markup = {}

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }

local STYLES = {
  code = "<code>%s</code>",
  strong = "<strong>%s</strong>",
  predicted = '<em class="predicted">%s</em>',
}

--- Text that stays text in an element, and in an attribute between double quotes.
---@param value any
---@return string
function markup.escape(value)
  return (text.printable(value):gsub('[&<>"]', ENTITIES))
end

---@param words Prose
---@return string
function markup.inline(words)
  return markup.each(blocks.spans(words), function(span)
    return (STYLES[span.style] or "%s"):format(markup.escape(span.text))
  end)
end

---@generic T
---@param list T[]
---@param write fun(item: T, index: integer): string?
---@return string
function markup.each(list, write)
  local index = 0
  return table.concat(tables.map(list, function(item)
    index = index + 1
    return write(item, index)
  end))
end

--- A share of a length, for CSS.
---@param share number
---@return string
function markup.percent(share)
  return ("%.1f%%"):format(share > 0 and 100 * math.min(share, 1) or 0)
end

---@param width integer
---@param height integer
---@param title string for those who cannot see it
---@param content string
---@return string
function markup.svg(width, height, title, content)
  local format = '<svg viewBox="0 0 %d %d" role="img" aria-label="%s">%s</svg>'
  return format:format(width, height, markup.escape(title), content)
end

---@param x number
---@param y number
---@param class string
---@param words string
---@return string
function markup.label(x, y, class, words)
  local format = '<text x="%.1f" y="%.1f" class="%s">%s</text>'
  return format:format(x, y, class, markup.escape(words))
end

---@param points number[][] each with x and y
---@param class string
---@return string
function markup.line(points, class)
  local places = tables.map(points, function(point)
    return ("%.1f,%.1f"):format(point[1], point[2])
  end)
  return ('<polyline points="%s" class="%s"/>'):format(table.concat(places, " "), class)
end

return markup
