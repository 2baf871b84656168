-- What a value that was read from JSON must look like. Keys that a shape does not name are free.
local json = require("support.json")
local tables = require("support.tables")

local shapes = {}

--- Gives nothing for a value that fits. Otherwise where it does not, such as ".rows[1].value", and
--- what should be there.
---@alias Shape fun(value: any): string?, string?

--- A shape for each key. A key that ends in "?" may be absent.
---@alias Fields table<string, Shape>

-- A long journal has millions of values, and locals are quicker than globals.
local next, null, type = next, json.null, type

---@param kind string of Lua
---@param wanted string
---@return Shape
local function of_type(kind, wanted)
  return function(value)
    if type(value) ~= kind then
      return "", wanted
    end
  end
end

shapes.text = of_type("string", "text")
shapes.flag = of_type("boolean", "true or false")

---@param wanted string
---@param fits fun(value: any): any
---@return Shape
function shapes.where(wanted, fits)
  return function(value)
    if not fits(value) then
      return "", wanted
    end
  end
end

---@param least number
---@param most number
---@return Shape
function shapes.number(least, most)
  local wanted = ("a number from %g to %g"):format(least, most)
  return function(value)
    if type(value) ~= "number" or value < least or value > most then
      return "", wanted
    end
  end
end

---@param least integer
---@param most integer
---@return Shape
function shapes.whole(least, most)
  return shapes.where(("a whole number from %d to %d"):format(least, most), function(value)
    return type(value) == "number" and value >= least and value <= most and value % 1 == 0
  end)
end

---@param ... string
---@return Shape
function shapes.one_of(...)
  local is_known = {}
  for _, word in ipairs({ ... }) do
    is_known[word] = true
  end
  return shapes.where(table.concat({ ... }, " or "), function(value)
    return is_known[value]
  end)
end

--- An empty table is written as a list, whatever it stood for, and so fits both.
---@param value any
---@return boolean
local function is_object(value)
  return type(value) == "table" and value ~= null and value[1] == nil
end

---@param item Shape
---@param least? integer items
---@return Shape
function shapes.list(item, least)
  local wanted = least and ("a list of at least %d"):format(least) or "a list"
  return function(value)
    local is_list = type(value) == "table" and value ~= null and (#value > 0 or not next(value))
    if not is_list or #value < (least or 0) then
      return "", wanted
    end
    for index = 1, #value do
      local place, right = item(value[index])
      if place then
        return ("[%d]%s"):format(index, place), right
      end
    end
  end
end

--- An object with any keys.
---@param member Shape
---@return Shape
function shapes.map(member)
  return function(value)
    if not is_object(value) then
      return "", "an object"
    end
    for name, each in next, value do
      local place, right = member(each)
      if place then
        return "." .. name .. place, right
      end
    end
  end
end

--- Where an optional key has null or false, and should not, it is removed: both mean "none".
---@param fields Fields
---@return Shape
function shapes.object(fields)
  local names, members, is_optional, text = {}, {}, {}, shapes.text
  for index, key in ipairs(tables.keys(fields)) do
    names[index], members[index] = key:gsub("%?$", ""), fields[key]
    is_optional[index] = names[index] ~= key
  end
  return function(value)
    if not is_object(value) then
      return "", "an object"
    end
    for index = 1, #names do
      local own, member = value[names[index]], members[index]
      if not (own == nil and is_optional[index] or member == text and type(own) == "string") then
        local place, right = member(own)
        if place and is_optional[index] and (own == null or own == false) then
          value[names[index]] = nil
        elseif place then
          return "." .. names[index] .. place, right
        end
      end
    end
  end
end

--- A value that has the first shape must also have the one that each rule gives for it, if any.
---@param first Shape
---@param ... fun(value: any): Shape|false|nil
---@return Shape
function shapes.refined(first, ...)
  local rules = { ... }
  return function(value)
    local place, right = first(value)
    for index = 1, #rules do
      local shape = not place and rules[index](value)
      if shape then
        place, right = shape(value)
      end
    end
    return place, right
  end
end

--- What is wrong with a value, in words.
---@param shape Shape
---@param value any
---@return string?
function shapes.mistake(shape, value)
  local place, right = shape(value)
  return place and ("%s must be %s"):format(place == "" and "it" or place:gsub("^%.", ""), right)
end

return shapes
