-- find, match, gmatch and gsub as users' code gets them: the same results as Lua's own, from a
-- matcher that is quick on long lines and can be stopped.
local patterns = require("support.userfile.patterns")

local strings = {}

local find, gsub = string.find, string.gsub

---@param subject any
---@param text any
---@return string subject
---@return Pattern
local function checked(subject, text)
  subject = type(subject) == "number" and tostring(subject) or subject
  text = type(text) == "number" and tostring(text) or text
  if type(subject) ~= "string" or type(text) ~= "string" then
    local format = "a text and a pattern are needed, not a %s and a %s"
    error(format:format(type(subject), type(text)), 0)
  end
  return subject, patterns.compile(text) or error(("malformed pattern %q"):format(text), 0)
end

---@param subject string
---@param init? integer counts from the end if it is negative
---@return integer
local function start_of(subject, init)
  init = math.tointeger(init or 1) or error("a position must be a whole number", 0)
  return math.max(init < 0 and #subject + init + 1 or init, 1)
end

---@param subject string
---@param pattern Pattern
---@param found integer[]
---@return (string|integer)[] captures the whole match, where the pattern has none
local function captured(subject, pattern, found)
  local values = { not pattern.captures[1] and subject:sub(found[1], found[2]) or nil }
  for index, inside in ipairs(pattern.captures) do
    local first, last = found[2 * index + 1], found[2 * index + 2]
    values[index] = inside == "" and first or subject:sub(first, last)
  end
  return values
end

---@param given any
---@param text any
---@param init? integer
---@param is_plain? boolean
---@return any ...
function strings.find(given, text, init, is_plain)
  if is_plain or type(text) == "string" and not find(text, "[%^$*+?.([%%-]") then
    return find(given, text, init, true)
  end
  local subject, pattern = checked(given, text)
  local found = patterns.each(pattern, subject, start_of(subject, init))()
  if not found then
    return nil
  end
  return found[1], found[2], table.unpack(captured(subject, pattern, found), 1, #pattern.captures)
end

---@param given any
---@param text any
---@param init? integer
---@return any ...
function strings.match(given, text, init)
  local subject, pattern = checked(given, text)
  local found = patterns.each(pattern, subject, start_of(subject, init))()
  if not found then
    return nil
  end
  return table.unpack(captured(subject, pattern, found))
end

---@param given any
---@param text any
---@param init? integer
---@return fun(): ...
function strings.gmatch(given, text, init)
  local is_caret = type(text) == "string" and text:sub(1, 1) == "^" -- It is no anchor here.
  local subject, pattern = checked(given, is_caret and "%" .. text or text)
  local next_match = patterns.each(pattern, subject, start_of(subject, init))
  return function()
    local found = next_match()
    return table.unpack(found and captured(subject, pattern, found) or {})
  end
end

---@param replacement any
---@param whole string
---@param values (string|integer)[]
---@return any
local function replaced(replacement, whole, values)
  if type(replacement) == "table" then
    return replacement[values[1]] or whole
  elseif type(replacement) == "function" then
    return replacement(table.unpack(values)) or whole
  end
  return (
    gsub(replacement, "%%(.?)", function(sign)
      return sign == "%" and sign
        or sign == "0" and whole
        or values[tonumber(sign)]
        or error(("invalid use of %%%s in a replacement"):format(sign), 0)
    end)
  )
end

---@param given any
---@param text any
---@param replacement any
---@param most? integer
---@return string
---@return integer count
function strings.gsub(given, text, replacement, most)
  local subject, pattern = checked(given, text)
  local pieces, position, count = {}, 1, 0
  for found in patterns.each(pattern, subject, 1) do
    if most and count >= most then
      break
    end
    local whole = subject:sub(found[1], found[2])
    pieces[#pieces + 1] = subject:sub(position, found[1] - 1)
    pieces[#pieces + 1] = replaced(replacement, whole, captured(subject, pattern, found))
    position, count = found[2] + 1, count + 1
  end
  return table.concat(pieces) .. subject:sub(position), count
end

return strings
