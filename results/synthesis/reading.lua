-- What the readers of synthesis reports share: numbers, tables, and a way to refuse.
local tables = require("support.tables")

local reading = {}

--- One format of report.
---@class ReportFormat
---@field dialect string
---@field title string for people
---@field marks string[] patterns, of which any one identifies it
---@field read fun(text: string): SynthesisReport without `dialect` and `title`

---@alias Refusal {cause: string}

--- Raised by a reader, and turned into a cause by results.synthesis.report.
---@param format string
---@param ... any
function reading.refuse(format, ...)
  error({ cause = format:format(...) })
end

--- Refuses the report unless `found` is something.
---@generic T
---@param found T?
---@param what string
---@return T
function reading.need(found, what)
  if not found then
    reading.refuse("it is cut short or damaged: %s is missing", what)
  end
  return found
end

--- The number that a cell starts with, such as "3,318 / 5,760" or "205340 [ 15.76%]".
---@param cell any
---@return number? nil for "Unused", "-", "TBD" and the like
function reading.number(cell)
  if type(cell) ~= "string" then
    return type(cell) == "number" and cell or nil
  end
  local digits = cell:match("^%s*(%d[%d,.]*)") or ""
  local plain = digits:gsub(",(%d%d%d)%f[%D]", "%1")
  return tonumber((digits:find("%..*,") and "" or plain))
end

--- As `number`, but zero is no clock.
---@param cell any
---@return number?
function reading.clock(cell)
  local mhz = reading.number(cell)
  return mhz ~= 0 and mhz or nil
end

--- What follows "LABEL:" at the start of a line.
---@param text string
---@param label string a pattern
---@return string?
function reading.field(text, label)
  return text:match("\n[ |*]*" .. label .. " ?: ?([^\n]*)")
end

--- The rows of the first table after `from`, which is drawn with "|" and "+--+". The first is its
--- header. A table without its closing rule is cut short.
---@param text string
---@param from? integer
---@param what string names it in a refusal
---@return string[][]
function reading.grid(text, from, what)
  local start = reading.need(from and text:find("\n%+%-[-+]*%+\n|", from), what)
  local rows, is_closed = {}, false
  for line in text:gmatch("\n([^\n]*)", start) do
    if not line:find("^[|+]") then
      break
    end
    is_closed = line:find("^%+%-[-+]*%+$") ~= nil
    if not is_closed then
      local cells = {}
      for cell in line:gmatch("| ?([^|]-) ?%f[|]") do
        cells[#cells + 1] = cell
      end
      rows[#rows + 1] = cells
    end
  end
  reading.need(is_closed and rows[2], "the end of " .. what)
  return rows
end

--- The first row whose name matches one of the patterns.
---@param rows string[][]
---@param ... string
---@return string[]?
function reading.row(rows, ...)
  local patterns = { ... }
  return tables.find(rows, function(row)
    return tables.find(patterns, function(pattern)
      return (row[1] or ""):find("^" .. pattern .. "$")
    end)
  end)
end

--- The figures of a row, by the patterns that their columns' titles start with.
---@param header any[]
---@param row any[]
---@param columns table<string, string>
---@return table<string, number>
function reading.figures(header, row, columns)
  local figures = {}
  for index, title in ipairs(header) do
    for name, pattern in pairs(columns) do
      if tostring(title):find("^" .. pattern) then
        figures[name] = figures[name] or reading.number(row[index])
      end
    end
  end
  return figures
end

return reading
