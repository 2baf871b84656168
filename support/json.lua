-- JSON that is the same for the same value: with sorted keys and exact numbers.
local reader = require("host.json")
local valid_utf8 = require("support.text").valid_utf8

local json = {}

--- Stands for null, in what is encoded and in what is decoded.
json.null = {}

local Object = {}

--- Marks a table as an object. Without the mark, an empty table is an array.
---@generic T: table
---@param fields T
---@return T
function json.object(fields)
  return setmetatable(fields, Object)
end

--- The fewest digits that read back as the same float.
---@param number number
---@return string
local function encode_float(number)
  if number ~= number or math.abs(number) == math.huge then
    return "null"
  end
  local digits
  for precision = 15, 17 do
    digits = ("%." .. precision .. "g"):format(number)
    if tonumber(digits) == number then
      break
    end
  end
  return digits:find("[.e]") and digits or digits .. ".0"
end

local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }

---@param character string
---@return string
local function escape(character)
  return ESCAPES[character] or ("\\u%04x"):format(utf8.codepoint(character))
end

--- No control character is left, not even one of the second set, from U+0080 to U+009F.
---@param text string
---@return string
local function encode_string(text)
  if text:find('[%c"\\\128-\255]') then
    text = valid_utf8(text):gsub('[%c"\\]', escape):gsub("\194[\128-\159]", escape)
  end
  return '"' .. text .. '"'
end

--- An object's keys in order, or nil for an array.
---@param value table
---@return any[]?
local function object_keys(value)
  local keys, length, is_array = {}, #value, getmetatable(value) ~= Object
  local all_strings = true
  for key in pairs(value) do
    keys[#keys + 1], all_strings = key, all_strings and type(key) == "string"
    is_array = is_array and math.type(key) == "integer" and key >= 1 and key <= length
  end
  if is_array then
    return nil
  end
  table.sort(keys, not all_strings and function(a, b)
    return tostring(a) < tostring(b)
  end or nil)
  return keys
end

---@type fun(value: any, margin: string?): string
local encode

--- With a margin, each member gets a line, except in arrays of numbers.
---@param value table
---@param margin string? a newline and the indentation of the table's first line
---@return string
local function encode_table(value, margin)
  local keys = object_keys(value)
  local inner = margin and margin .. "  "
  local members, nested = {}, false
  for index = 1, #(keys or value) do
    local key = keys and keys[index] or index
    local label = keys and encode_string(tostring(key)) .. (margin and ": " or ":") or ""
    members[index] = label .. encode(value[key], inner)
    nested = nested or keys ~= nil or type(value[key]) ~= "number"
  end
  local body = inner and nested and inner .. table.concat(members, "," .. inner) .. margin
    or table.concat(members, margin and ", " or ",")
  return keys and "{" .. body .. "}" or "[" .. body .. "]"
end

function encode(value, margin)
  if value == nil or value == json.null then
    return "null"
  elseif type(value) == "table" then
    return encode_table(value, margin)
  elseif type(value) == "string" then
    return encode_string(value)
  elseif math.type(value) == "float" then
    return encode_float(value)
  elseif type(value) == "number" or type(value) == "boolean" then
    return tostring(value)
  end
  error("JSON cannot hold a " .. type(value))
end

--- One line, unless `indent` is set. Infinities and NaN become null.
---@param value any
---@param options? {indent: boolean?}
---@return string
function json.encode(value, options)
  return encode(value, options and options.indent and "\n" or nil)
end

---@param text string
---@return any value nil when the text is not one JSON value
---@return string? message
function json.decode(text)
  if text:find("^\u{FEFF}") then
    text = text:sub(4)
  end
  return reader.decode(text, json.null, Object)
end

--- A copy that shares no table with the value, and is encoded alike.
---@generic T
---@param value T
---@return T
function json.copy(value)
  if type(value) ~= "table" or value == json.null then
    return value
  end
  local copy = {}
  for key, member in pairs(value) do
    copy[key] = type(member) == "table" and json.copy(member) or member
  end
  return getmetatable(value) == Object and json.object(copy) or copy
end

return json
