-- Blocks as plain text for the terminal. Control characters in them never reach it.
local blocks = require("results.blocks")
local tables = require("support.tables")
local text = require("support.text")

local terminal = {}

local INDENT, LABEL_WIDTH = "  ", 12

---@param words Prose
---@return string
local function inline(words)
  return text.printable(blocks.plain(words))
end

---@param words string
---@param width integer
---@return string spaces
local function padding(words, width)
  return (" "):rep(width - utf8.len(words))
end

--- Each gives the lines of a block.
---@type table<string, fun(block: Block): string[]>
local writers = {}

function writers.paragraph(block)
  return { inline(block.text) }
end

writers.heading = writers.paragraph

function writers.list(block)
  return tables.map(block.items, inline)
end

function writers.facts(block)
  return tables.map(block.lines, function(fact)
    local label = inline(fact[1])
    return label .. padding(label, block.width or LABEL_WIDTH) .. " " .. inline(fact[2])
  end)
end

--- A table whose columns have no titles has no line for them.
function writers.table(block)
  local columns, rows = blocks.undrawn(block)
  local titles, widths = tables.field(columns, "title"), {}
  rows = tables.map(
    tables.join({ table.concat(titles) ~= "" and titles or nil }, rows),
    function(row)
      local cells = tables.map(row, inline)
      for index, cell in ipairs(cells) do
        widths[index] = math.max(widths[index] or 0, utf8.len(cell) or 0)
      end
      return cells
    end
  )
  return tables.map(rows, function(cells)
    for index, cell in ipairs(cells) do
      local spaces = padding(cell, widths[index])
      cells[index] = columns[index].is_numeric and spaces .. cell or cell .. spaces
    end
    return (table.concat(cells, "  "):gsub("%f[ ] +$", ""))
  end)
end

function writers.listing(block)
  local lines = {}
  for line in block.content:gsub("[^\n]$", "%0\n"):gmatch("(.-)\n") do
    lines[#lines + 1] = text.printable(line)
  end
  return lines
end

---@param group Block[]
---@return string? lines
local function lines_of(group)
  local lines, section = {}, ""
  for index, block in ipairs(group) do
    local has_lead = block.kind == "list" and index > 1 and group[index - 1].kind == "paragraph"
    local indent = block.kind == "heading" and "" or section .. (has_lead and INDENT or "")
    for _, line in ipairs(writers[block.kind](block)) do
      lines[#lines + 1] = indent .. line .. "\n"
    end
    section = block.kind == "heading" and INDENT or section
  end
  return lines[1] and table.concat(lines)
end

--- An empty line stands between two groups, and none within one. What follows a heading in its
--- group is indented, and so is a list after a paragraph. Cards and pictures are only for pages.
---@param ... Block[] groups
---@return string
function terminal.write(...)
  return table.concat(tables.map({ ... }, lines_of), "\n")
end

--- The same, on standard output.
---@param ... Block[] groups
function terminal.print(...)
  io.stdout:write(terminal.write(...))
end

return terminal
