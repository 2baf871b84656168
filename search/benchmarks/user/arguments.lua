-- The arguments of a user's kernel at one size, as runtime/benchmarks/user/argument.h reads them.
local fields = require("support.userfile.fields")
local tables = require("support.tables")

local arguments = {}

---@class Argument
---@field name string
---@field type string as C spells it
---@field access? "in"|"out"|"inout" a scalar has none
---@field length integer
---@field low number of the contents
---@field high number

local MAX_ARGUMENTS = 32
local EXACT = 2 ^ 53 -- Whole numbers reach the worker as doubles.

local WIDTHS = { double = 8, float = 4, char = 1, short = 2, int = 4, long = 8 }
local TYPES = tables.join(
  { "double", "float", "char", "short", "int", "long" },
  { "unsigned char", "unsigned short", "unsigned int", "unsigned long" }
)
local ACCESS_LETTERS = { ["in"] = "i", out = "o", inout = "b" }

local SCALAR = { "text!", "text!", value = "number!" }
local ARRAY = { "text!", "text!", length = "whole!", access = "text", random = "list" }

---@param type_name string
---@return "r"|"s"|"u" kind real, signed or unsigned
---@return integer bytes
local function nature(type_name)
  local is_real = type_name == "double" or type_name == "float"
  local kind = is_real and "r" or type_name:find("^unsigned") and "u" or "s"
  return kind, WIDTHS[type_name:match("%a+$")]
end

---@param source Source
---@param trail Trail
---@param argument Argument
local function check_range(source, trail, argument)
  local kind, width = nature(argument.type)
  local span = math.min(2 ^ (8 * width - (kind == "s" and 1 or 0)), EXACT)
  for _, value in ipairs(kind == "r" and {} or { argument.low, argument.high }) do
    if value % 1 ~= 0 or value >= span or value < (kind == "s" and -span or 0) then
      local format = "%s is of type %s, and cannot be given %s"
      source:refuse(trail, format, argument.name, argument.type, value)
    end
  end
end

---@param source Source
---@param trail Trail
---@param entry table
---@return table fields of an Argument
local function read_array(source, trail, entry)
  local random = entry.random or nature(entry[2]) == "r" and { -1, 1 } or { 0, 99 }
  fields.expect_each(source, trail, "random", random, "number")
  if #random ~= 2 or random[1] > random[2] then
    source:refuse(trail, "random of the argument %s must be { least, greatest }", entry[1])
  end
  local access = entry.access or "in"
  return {
    access = fields.choose(source, trail, "access", access, tables.keys(ACCESS_LETTERS)),
    length = math.tointeger(entry.length),
    low = random[1],
    high = random[2],
  }
end

---@param source Source
---@param entry table
---@param n integer
---@return Argument
local function read_one(source, entry, n)
  local name = fields.expect(source, { "arguments" }, "an argument's first item", entry[1], "text")
  local trail, owner = { "arguments", name }, ("the argument %s (n = %d)"):format(name, n)
  if #name > 40 or not name:find("^[%a_][%w_]*$") then
    source:refuse(trail, "an argument cannot be called %s; use its name in C", fields.shown(name))
  end
  fields.check(source, trail, owner, entry, entry.value ~= nil and SCALAR or ARRAY)
  fields.choose(source, trail, "type", entry[2], TYPES)
  local argument = tables.merge(
    { name = name, type = entry[2], length = 1, low = entry.value, high = entry.value },
    entry.value and {} or read_array(source, trail, entry)
  )
  check_range(source, trail, argument)
  return argument
end

---@param source Source
---@param n integer
---@return Argument[]
function arguments.read(source, n)
  local entries, trail = source:value("arguments", n), { "arguments" }
  fields.expect_each(source, trail, "the result of arguments", entries, "table")
  local list = tables.map(entries, function(entry)
    return read_one(source, entry, n)
  end)
  local accesses = tables.field(list, "access")
  if #list > MAX_ARGUMENTS then
    source:refuse(trail, "a kernel may have at most %d arguments", MAX_ARGUMENTS)
  elseif #tables.distinct(tables.field(list, "name")) < #list then
    source:refuse(trail, "two arguments have the same name")
  elseif not (tables.index(accesses, "out") or tables.index(accesses, "inout")) then
    source:refuse(trail, 'there is no way to verify: no array has access = "out" or "inout"')
  end
  return list
end

---@param list Argument[]
---@return number
function arguments.bytes(list)
  local bytes = 0
  for _, argument in ipairs(list) do
    bytes = bytes + select(2, nature(argument.type)) * (argument.length + 0.0)
  end
  return bytes
end

--- Describes the arguments, as in "long n = 8, double x[8]".
---@param list Argument[]
---@return string
function arguments.describe(list)
  local words = tables.map(list, function(a)
    local size = a.access and ("[%d]"):format(a.length) or " = " .. fields.word(a.low)
    return a.type .. " " .. a.name .. size
  end)
  return table.concat(words, ", ")
end

--- Writes the arguments as the worker reads them.
---@param list Argument[]
---@return string
function arguments.encode(list)
  return table.concat(tables.map(list, function(a)
    local kind, width = nature(a.type)
    local access = ACCESS_LETTERS[a.access] or "s"
    return ("%s %s %s %d %d %.17g %.17g,"):format(
      a.name,
      kind,
      access,
      width,
      a.length,
      a.low,
      a.high
    )
  end))
end

--- The argument list of a call in C, from an array of their addresses.
---@param list Argument[]
---@param addresses string its name
---@return string
function arguments.in_c(list, addresses)
  local words = {}
  for index, argument in ipairs(list) do
    local pointer = ("(%s *)%s[%d]"):format(argument.type, addresses, index - 1)
    words[index] = ("\n      %s%s /* %s */"):format(
      argument.access and "" or "*",
      pointer,
      argument.name
    )
  end
  return table.concat(words, ",")
end

return arguments
