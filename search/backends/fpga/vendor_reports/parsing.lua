-- What the readers of synthesis reports share: numbers, tables, and a way to refuse.
local tables = require("support.tables")

local parsing = {}

--- One format of report.
---@class ReportFormat
---@field dialect string
---@field title string As messages name it.
---@field marks string[] Patterns, of which any one identifies it.
---@field read fun(text: string): SynthesisReport It leaves out `dialect` and `title`.

---@alias Refusal {cause: string, at: integer?}

--- The cells of one line of a table.
---@class ReportRow
---@field [integer] string
---@field at integer Where its line is in the text.

--- Raises a Refusal, which reader.parse turns into a message.
---@param format string
---@param ... any
function parsing.refuse(format, ...)
  error({ cause = format:format(...) })
end

--- As `refuse`, and the cause names the line that holds this position.
---@param at integer
---@param format string
---@param ... any
function parsing.refuse_at(at, format, ...)
  error({ cause = format:format(...), at = at })
end

--- Returns `found`, and refuses the report if that is nil or false.
---@generic T
---@param found T?
---@param what string
---@return T
function parsing.need(found, what)
  if not found then
    parsing.refuse("it is cut short or damaged: %s is missing", what)
  end
  return found
end

--- The number that a cell starts with, such as "3,318 / 5,760" or "205340 [ 15.76%]".
---@param cell any
---@return number? number Nil for "Unused", "-", "TBD" and the like.
function parsing.number(cell)
  if type(cell) ~= "string" then
    return type(cell) == "number" and cell or nil
  end
  local digits, rest = cell:match("^%s*(%d[%d,.]*)(.*)")
  if
    not (digits and (rest == "" or rest:find("^[ /[(%%*]") or rest == "ns" or rest:find("^MHz")))
  then
    return nil
  end
  local plain = digits:gsub(",(%d%d%d)%f[%D]", "%1")
  return tonumber((digits:find("%..*,") and "" or plain))
end

--- As `number`, but a cell without one refuses the report.
---@param cell? string
---@param at integer
---@param what string
---@return number
function parsing.need_number(cell, at, what)
  local shown = (cell or "") == "" and "blank" or ("'%.40s', not a number"):format(cell)
  return parsing.number(cell) or parsing.refuse_at(at, "%s is %s", what, shown) --[[@as number]]
end

--- As `number`, but zero is no clock.
---@param cell any
---@return number?
function parsing.clock(cell)
  local mhz = parsing.number(cell)
  return mhz ~= 0 and mhz or nil
end

--- What follows "LABEL:" at the start of a line.
---@param text string
---@param label string A pattern.
---@return string? value
---@return integer at
function parsing.field(text, label)
  return text:match("\n[ |*]*" .. label .. " ?: ?([^\n]*)()")
end

--- The rows of the first table after `from`, which is drawn with "|" and "+--+". The first is its
--- header. A table without its closing rule is cut short.
---@param text string
---@param from? integer
---@param what string Names the table in a refusal.
---@return ReportRow[]
function parsing.grid(text, from, what)
  local start = parsing.need(from and text:find("\n%+%-[-+]*%+\n|", from), what)
  local rows, is_closed = {}, false
  for at, line in text:gmatch("\n()([^\n]*)", start) do
    if not line:find("^[|+]") then
      break
    end
    is_closed = line:find("^%+%-[-+]*%+$") ~= nil
    if not is_closed then
      local cells = { at = at }
      for cell in line:gmatch("| ?([^|]-) ?%f[|]") do
        cells[#cells + 1] = cell
      end
      rows[#rows + 1] = cells
    end
  end
  parsing.need(is_closed and rows[2], "the end of " .. what)
  return rows
end

--- The first row whose name matches one of the patterns.
---@param rows ReportRow[]
---@param ... string
---@return ReportRow?
function parsing.row(rows, ...)
  local patterns = { ... }
  return tables.find(rows, function(row)
    return tables.find(patterns, function(pattern)
      return (row[1] or ""):find("^" .. pattern .. "$")
    end)
  end)
end

--- A row with a cell too few or too many would give one column's figure for another's.
---@param header string[]
---@param row ReportRow
function parsing.need_cells(header, row)
  if #row ~= #header then
    parsing.refuse_at(row.at, "the row has %d cells under %d titles", #row, #header)
  end
end

--- The number in one column of a row.
---@param header string[]
---@param row ReportRow
---@param column integer
---@return number
function parsing.cell(header, row, column)
  parsing.need_cells(header, row)
  return parsing.need_number(row[column], row.at, header[column])
end

--- The position of each column, by the pattern that its title starts with.
---@param header any[]
---@param patterns table<string, string>
---@return table<string, integer>
function parsing.columns(header, patterns)
  local columns = {}
  for index, title in ipairs(header) do
    for name, pattern in pairs(patterns) do
      columns[name] = columns[name] or tostring(title):find("^" .. pattern) and index
    end
  end
  return columns
end

--- The figures of a row, by the patterns that their columns' titles start with.
---@param header string[]
---@param row ReportRow
---@param patterns table<string, string>
---@return table<string, number>
function parsing.figures(header, row, patterns)
  local figures, columns = {}, parsing.columns(header, patterns)
  for _, name in ipairs(tables.keys(columns)) do
    figures[name] = parsing.cell(header, row, columns[name])
  end
  return figures
end

return parsing
