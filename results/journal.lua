-- A tune's only state: one JSON record a line, appended as things happen.
local failure = require("support.failure")
local files = require("support.files")
local json = require("support.json")
local tables = require("support.tables")

---@class Journal
---@field path? string without one, records are only kept in memory
---@field records table[]
local Journal = {}
Journal.__index = Journal

Journal.FORMAT = 1

local HEADER = { type = "header", format = Journal.FORMAT }
local MAX_BYTES = 1 << 30

---@param path string
---@param first table
local function check_header(path, first)
  if first.type ~= "header" or math.type(first.format) ~= "integer" then
    failure.usage("%s is not a journal of Flopsmith; choose another --out", path)
  elseif first.format > Journal.FORMAT then
    local format = "%s has format %d, and this Flopsmith reads up to %d; use a newer one"
    failure.usage(format, path, first.format, Journal.FORMAT)
  end
end

---@param path string
---@param text string whole lines
---@return table[]
local function parse(path, text)
  local records, number = {}, 0
  for line in text:gmatch("([^\n]*)\n") do
    number = number + 1
    if line:find("%S") then
      local record, cause = json.decode(line)
      local is_record = type(record) == "table" and type(record.type) == "string"
      if #records == 0 then
        check_header(path, is_record and record or {})
      elseif not is_record then
        local format = "%s line %d is damaged (%s); delete that line, or choose another --out"
        failure.usage(format, path, number, cause or "not a record")
      end
      records[#records + 1] = record
    end
  end
  return records
end

--- Opens a journal to add to it. A last line without its newline was torn by a crash, and goes.
---@param path? string
---@return Journal
function Journal.open(path)
  local journal = setmetatable({ path = path, records = {} }, Journal)
  if path and files.kind(path) then
    local text, message = files.read(path, MAX_BYTES)
    text = text or failure.usage("%s", message)
    local whole = #text + 1 - (text:reverse():find("\n", 1, true) or #text + 1)
    if whole == 0 and json.encode(HEADER):sub(1, #text) ~= text then
      check_header(path, {})
    end
    journal.records = parse(path, text:sub(1, whole))
    if whole < #text then
      files.truncate(path, whole)
    end
  end
  if #journal.records == 0 then
    journal:append(HEADER)
  end
  return journal
end

---@param record table
function Journal:append(record)
  local line = json.encode(record)
  if self.path then
    files.append(self.path, line .. "\n")
  end
  -- What is kept is what a later reader will see.
  self.records[#self.records + 1] = json.decode(line)
end

--- The records that have all these fields, oldest first.
---@param fields table<string, any>
---@return table[]
function Journal:select(fields)
  return tables.filter(self.records, function(record)
    for name, value in pairs(fields) do
      if record[name] ~= value then
        return false
      end
    end
    return true
  end)
end

---@param fields table<string, any>
---@return table?
function Journal:last(fields)
  local records = self:select(fields)
  return records[#records]
end

return Journal
