-- Blocks as Markdown.
local blocks = require("results.blocks")
local tables = require("support.tables")
local text = require("support.text")

local markdown = {}

--- Text that stays text in Markdown, also inside a table. An address must not become a link, which
--- would swallow the backslash of what follows it.
---@param value any
---@return string
function markdown.escape(value)
  local plain = text.printable(value):gsub("[\\`*%[%]<>|&#~$]", "\\%0"):gsub("%f[%w_]_", "\\_")
  return (plain:gsub("://", "\\%0"):gsub("([Ww][Ww][Ww])%.", "%1\\."))
end

--- A fence needs more backticks than the content has in a row.
---@param content string
---@param least integer
---@return string
local function fence(content, least)
  for run in content:gmatch("`+") do
    least = math.max(least, #run + 1)
  end
  return ("`"):rep(least)
end

--- Readers of Markdown disagree about a bar or a backtick in code, so such text is plain.
---@param words Prose
---@return string
local function inline(words)
  return table.concat(tables.map(blocks.spans(words), function(span)
    if span.style == "code" and not span.text:find("[`|<]") then
      return "`" .. text.printable(span.text) .. "`"
    end
    local mark = span.style == "strong" and "**" or ""
    return mark .. markdown.escape(span.text) .. mark
  end))
end

--- Text that starts a line must also not look like a list item or a rule.
---@param words Prose
---@return string
local function line(words)
  return (inline(words):gsub("^ +", ""):gsub("^[-+=]", "\\%0"):gsub("^(%d+)([.)])", "%1\\%2"))
end

---@param cells string[]
---@return string
local function table_line(cells)
  return "| " .. table.concat(cells, " | ") .. " |"
end

---@type table<string, fun(block: Block): string>
local writers = {}

function writers.heading(block)
  return ("#"):rep(block.level) .. " " .. inline(block.text)
end

function writers.paragraph(block)
  return line(block.text)
end

function writers.list(block)
  return "- " .. table.concat(tables.map(block.items, line), "\n- ")
end

function writers.facts(block)
  local lines = tables.map(block.lines, function(fact)
    return table_line({ inline(fact[1]), inline(fact[2]) })
  end)
  return "| | |\n|---|---|\n" .. table.concat(lines, "\n")
end

function writers.table(block)
  local columns, rows = blocks.undrawn(block)
  local lines = tables.map(tables.join({ tables.field(columns, "title") }, rows), function(row)
    return table_line(tables.map(row, inline))
  end)
  local rules = tables.map(columns, function(column)
    return column.is_numeric and "---:|" or "---|"
  end)
  table.insert(lines, 2, "|" .. table.concat(rules))
  return table.concat(lines, "\n")
end

function writers.listing(block)
  local content = block.content:gsub("[^\n]+", text.printable):gsub("\n$", "")
  return ("%s\n%s\n%s"):format(fence(content, 3), content, fence(content, 3))
end

function writers.cards(block)
  local rows = tables.map(block.cards, function(card)
    local figure = table.concat({ card.value, card.unit }, " ")
    local basis = card.basis and " (" .. card.basis .. ")" or ""
    return { card.label, figure .. basis, table.concat(card.details, "; ") }
  end)
  return writers.table(blocks.table({ "", "figure", "details" }, rows))
end

function writers.picture(block)
  local parts = { "**" .. inline(block.title) .. "**" }
  parts[#parts + 1] = block.caption and line(block.caption)
  parts[#parts + 1] = writers.table(block.table)
  return table.concat(parts, "\n\n")
end

---@param list Block[]
---@return string
function markdown.write(list)
  local parts = tables.map(list, function(block)
    return writers[block.kind](block)
  end)
  return table.concat(parts, "\n\n") .. "\n"
end

return markdown
