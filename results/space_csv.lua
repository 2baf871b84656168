-- Reads a fully measured space: a CSV file with a column for each parameter, and `time`.
local csv = require("support.csv")
local failure = require("support.failure")
local files = require("support.files")
local tables = require("support.tables")

local space_csv = {}

---@class MeasuredSpace
---@field names string[] of the parameters, in the file's order
---@field configs Config[] one for each data row; an empty cell leaves its parameter out
---@field times table<integer, number> by data row; one that failed has none

---@class Sheet
---@field path string
---@field separator string
---@field header string[]
---@field rows string[][] without the empty ones
---@field lines integer[] where each row starts in the file

local MAX_MIB, MAX_ROWS, MAX_COLUMNS = 32, 250000, 100
local MAX_TITLE_LINES = 20
local SEPARATORS = { ",", ";", "\t" }

--- A piece of the file, fit for a message.
---@param text string
---@return string
local function shown(text)
  return '"' .. (#text > 60 and text:sub(1, 60) .. "..." or text):gsub("%c", " ") .. '"'
end

---@param path string
---@param line integer
---@param format string
---@param ... any
local function refuse(path, line, format, ...)
  failure.usage("%s line %d: %s", path, line, format:format(...))
end

---@param path string
---@return string text with "\n" between its lines
local function read_text(path)
  local advice = "for a tune's, flopsmith report --format csv makes a CSV"
  local text =
    files.read_input(path, { command = "replay", most_mib = MAX_MIB, for_folder = advice })
  if text:find("^\xFF\xFE") or text:find("^\xFE\xFF") then
    failure.usage("%s is in UTF-16; save it as CSV in UTF-8", path)
  elseif text:find("\0", 1, true) then
    failure.usage("%s is binary or in UTF-16; save it as CSV in UTF-8", path)
  elseif not text:find("%S") then
    failure.usage("%s is empty", path)
  end
  return (text:gsub("^\u{FEFF}", ""):gsub("\r\n?", "\n"))
end

---@param name string
---@return boolean
local function is_time(name)
  return name:lower() == "time"
end

--- The header is the first line that has a column `time` beside others.
---@param path string
---@param text string
---@return Sheet sheet without rows
---@return integer from where they start
local function find_header(path, text)
  local from, problem = text:find("[^\n]"), nil
  for _ = 0, MAX_TITLE_LINES do
    for _, separator in ipairs(from and SEPARATORS or {}) do
      local names, after = csv.record(text, from --[[@as integer]], separator, MAX_COLUMNS)
      if names and #names > 1 and #tables.filter(names, is_time) > 0 then
        local sheet = { path = path, separator = separator, rows = {}, lines = {} }
        return tables.merge(sheet, { header = names }), after --[[@as integer]]
      end
      problem = problem or not names and separator == "," and after
    end
    from = from and text:match("\n+()[^\n]", from)
  end
  local format = '%s has no header with parameters and a column "time"; it starts with %s%s'
  local opening = shown(text:match("%S[^\n]*") or "")
  ---@diagnostic disable-next-line: missing-return
  failure.usage(format, path, opening, problem and ("; " .. problem) or "")
end

--- Columns with neither a name nor values, which spreadsheets leave, do not count.
---@param sheet Sheet
---@param cells string[]
---@param line integer
local function check_width(sheet, cells, line)
  for column = 1, math.max(#cells, #sheet.header) do
    local name, cell = sheet.header[column], cells[column]
    if name == "" and (cell or "") ~= "" then
      refuse(sheet.path, line, "column %d holds %s, but has no name", column, shown(cell))
    elseif not name and cell ~= "" or name ~= "" and not cell then
      local hint = not name and sheet.separator == "," and "; is there a decimal comma?" or ""
      local format = "this row has %d fields, and the header has %d%s"
      refuse(sheet.path, line, format, #cells, #sheet.header, hint)
    end
  end
end

---@param path string
---@return Sheet
local function read_sheet(path)
  local text = read_text(path)
  local sheet, from = find_header(path, text)
  local line, newline = 1, text:find("\n", 1, true)
  local empty_rows = "^[\n " .. sheet.separator .. "]*\n()"
  while from <= #text do
    while newline and newline < from do
      line, newline = line + 1, text:find("\n", newline + 1, true)
    end
    local cells, after = csv.record(text, from, sheet.separator, MAX_COLUMNS)
    cells = cells or refuse(path, line, "%s", after) --[[@as string[] ]]
    if table.concat(cells) ~= "" then
      check_width(sheet, cells, line)
      sheet.rows[#sheet.rows + 1], sheet.lines[#sheet.rows + 1] = cells, line
    end
    if #sheet.rows > MAX_ROWS then
      failure.usage("%s has more than %d rows, the most that replay reads", path, MAX_ROWS)
    end
    from = text:match(empty_rows, after --[[@as integer]]) or after
  end
  return #sheet.rows > 0 and sheet or failure.usage("%s has a header, but no rows", path)
end

--- A finite decimal number; 2.0 is 2.
---@param cell string
---@return number?
local function decimal(cell)
  local number = not cell:find("[^%d.eE+-]") and tonumber(cell)
  return number and math.abs(number) < math.huge and (math.tointeger(number) or number) or nil
end

--- A comma in a number is the decimal mark, unless it might separate thousands: then the column
--- is refused. Where every number has one, their ratios are the same either way.
---@param sheet Sheet
---@param column integer
local function check_commas(sheet, column)
  local first, certain, pointed, plain
  for row, cells in ipairs(sheet.rows) do
    local cell = cells[column]
    if cell:find(",", 1, true) and decimal((cell:gsub(",", "."))) then
      first, certain = first or row, certain or not cell:find("^[+-]?[1-9]%d?%d?,%d%d%d$")
    elseif not pointed and decimal(cell) then
      plain, pointed = true, cell:find(".", 1, true)
    end
  end
  if first and (pointed or plain and not certain) then
    local format = "the comma in %s may mark decimals or thousands; write %s with decimal points"
    local cell, name = sheet.rows[first][column], sheet.header[column]
    refuse(sheet.path, sheet.lines[first], format, shown(cell), "column " .. shown(name))
  end
end

--- Each row's number or text. Empty cells leave holes.
---@param sheet Sheet
---@param column integer
---@return table<integer, number|string>
local function column_values(sheet, column)
  local values, known, has_comma = {}, {}, false
  for row, cells in ipairs(sheet.rows) do
    local cell = cells[column]
    if not known[cell] and cell ~= "" then
      local pointed, commas = cell:gsub(",", ".")
      known[cell], has_comma = decimal(pointed) or csv.unguarded(cell), has_comma or commas > 0
    end
    values[row] = known[cell]
  end
  if has_comma then
    check_commas(sheet, column)
  end
  return values
end

---@param sheet Sheet
---@param column integer
---@return table<integer, number>
local function read_times(sheet, column)
  local times = column_values(sheet, column)
  for row, cells in ipairs(sheet.rows) do
    if times[row] and (type(times[row]) ~= "number" or times[row] <= 0) then
      local format = "the time %s is not a number above 0; leave it empty where a trial failed"
      refuse(sheet.path, sheet.lines[row], format, shown(cells[column]))
    end
  end
  return times --[[@as table<integer, number>]]
end

---@param sheet Sheet
---@param space MeasuredSpace
local function refuse_repeats(sheet, space)
  local first, literals = {}, {}
  for row, config in ipairs(space.configs) do
    local words = {}
    for index, name in ipairs(space.names) do
      local value = config[name] or false
      literals[value] = literals[value] or ("%q"):format(value)
      words[index] = literals[value]
    end
    local key = table.concat(words, ",")
    if first[key] then
      local format = "this configuration is also on line %d; each may have one row"
      refuse(sheet.path, sheet.lines[row], format, sheet.lines[first[key]])
    end
    first[key] = row
  end
end

--- Whatever cannot be read with certainty is a usage failure that names the cause.
---@param path string
---@return MeasuredSpace
function space_csv.read(path)
  local sheet, taken = read_sheet(path), {}
  local space = { names = {}, times = {} }
  space.configs = tables.map(sheet.rows, function()
    return {}
  end)
  for column, title in ipairs(sheet.header) do
    local name = is_time(title) and "time" or csv.unguarded(title)
    if taken[name] then
      failure.usage("%s has two columns named %s", path, shown(name))
    elseif name == "time" then
      space.times = read_times(sheet, column)
    elseif name ~= "" then
      space.names[#space.names + 1] = name
      for row, value in pairs(column_values(sheet, column)) do
        space.configs[row][name] = value
      end
    end
    taken[name] = name ~= ""
  end
  if #space.names == 0 then
    failure.usage('%s has no parameter beside "time"', path)
  end
  refuse_repeats(sheet, space)
  return space
end

return space_csv
