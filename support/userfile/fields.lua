-- Checks the tables of a user's file for unknown, missing and mistyped fields.
local secrets = require("support.secrets")
local tables = require("support.tables")
local text = require("support.text")

local fields = {}

--- By field, the kinds that it may be, such as "list|function". A final ! makes it required.
---@alias Schema table<string|integer, string>

---@param value any
---@return boolean
local function is_list(value)
  local count = 0
  for _ in pairs(type(value) == "table" and value or {}) do
    count = count + 1
  end
  for index = 1, count do
    if value[index] == nil then
      return false
    end
  end
  return type(value) == "table"
end

---@param value any
---@return boolean
local function is_number(value)
  return type(value) == "number" and math.abs(value) < math.huge
end

---@param value any
---@return boolean
local function is_whole(value)
  return is_number(value) and math.tointeger(value) ~= nil
end

---@param value any
---@return boolean
local function is_text(value)
  return type(value) == "string" and not value:find("\0")
end

--- What each kind is called, and its test.
---@type table<string, {[1]: string, [2]: fun(value: any): boolean}>
local KINDS = {
  text = { "text", is_text },
  number = { "a number", is_number },
  list = { "a list without gaps or named fields", is_list },
  positive = {
    "a number above 0",
    function(value)
      return is_number(value) and value > 0
    end,
  },
  count = {
    "a whole number from 1 up",
    function(value)
      return is_whole(value) and value > 0
    end,
  },
  whole = {
    "a whole number from 0 up",
    function(value)
      return is_whole(value) and value >= 0
    end,
  },
}

---@param value any
---@return string
function fields.shown(value)
  if type(value) == "string" then
    return '"' .. secrets.hide(value):sub(1, 60):gsub("%c", "?") .. '"'
  elseif type(value) == "table" or type(value) == "function" then
    return (type(value) == "table" and is_list(value) and "a list" or "a " .. type(value))
  end
  return value ~= value and "NaN" or tostring(value)
end

--- Returns the value, if it is of one of the kinds.
---@param source Source
---@param trail Trail
---@param what string
---@param value any
---@param kinds string those of KINDS, or Lua's types
---@return any
function fields.expect(source, trail, what, value, kinds)
  local wanted = {}
  for name in kinds:gmatch("%a+") do
    local kind = KINDS[name]
    if kind and kind[2](value) or not kind and type(value) == name then
      return value
    end
    wanted[#wanted + 1] = kind and kind[1] or "a " .. name
  end
  local format = "%s must be %s, not %s"
  return source:refuse(trail, format, what, table.concat(wanted, " or "), fields.shown(value))
end

--- Returns the list, if all its items are of one of the kinds.
---@param source Source
---@param trail Trail
---@param what string
---@param list any
---@param kinds string
---@return any[]
function fields.expect_each(source, trail, what, list, kinds)
  for index, item in ipairs(fields.expect(source, trail, what, list, "list")) do
    fields.expect(source, trail, ("item %d of %s"):format(index, what), item, kinds)
  end
  return list
end

--- Returns the word, if it is among the choices.
---@param source Source
---@param trail Trail
---@param what string
---@param word string
---@param choices string[]
---@return string
function fields.choose(source, trail, what, word, choices)
  return tables.index(choices, word) and word
    or source:refuse(trail, "%s", text.unknown(what, word, choices))
end

--- A number that arithmetic has made a float, such as 2 ^ 10, reads as the whole number it is.
---@param value string|number
---@return string
function fields.word(value)
  return tostring(type(value) == "number" and math.tointeger(value) or value)
end

---@param record table
---@return any[] keys numbers first
local function keys_of(record)
  local keys = {}
  for key in pairs(record) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  return keys
end

---@param source Source
---@param trail Trail to the table
---@param owner string such as "the parameter tile"
---@param record table
---@param schema Schema
function fields.check(source, trail, owner, record, schema)
  local names = tables.filter(keys_of(schema), is_text)
  for _, key in ipairs(keys_of(record)) do
    if not schema[key] and is_text(key) then
      local message = text.unknown("field", key, names)
      source:refuse(tables.join(trail, { key }), "in %s: %s", owner, message)
    elseif not schema[key] then
      source:refuse(trail, "in %s: %s needs a field's name", owner, fields.shown(record[key]))
    end
  end
  for _, key in ipairs(keys_of(schema)) do
    local what = is_text(key) and key or "item " .. key
    if record[key] ~= nil then
      local place = tables.join(trail, { is_text(key) and key or nil })
      local full = trail[1] and what .. " of " .. owner or what
      fields.expect(source, place, full, record[key], schema[key])
    elseif schema[key]:find("!$") then
      source:refuse(trail, "%s lacks %s", owner, is_text(key) and "the field " .. key or what)
    end
  end
end

return fields
