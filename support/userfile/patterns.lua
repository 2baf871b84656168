-- Compiles a user's Lua pattern for runtime/host/pattern.c. That also checks it: Lua itself only
-- finds one malformed when a match gets that far.
local host = require("host")

local patterns = {}

-- While a user's code runs, the string library has other functions under these names.
local find, match = string.find, string.match

local MOST_CAPTURES, MOST_CHOICES = 32, 200 -- Lua and pattern.h have the same limits.
local NO_SET = ("\0"):rep(256)

---@class Pattern
---@field items string
---@field is_anchored boolean
---@field captures string[] the text within each pair of parentheses

---@class PatternDraft
---@field items string[]
---@field captures (string|false)[] false while it is open
---@field open {number: integer, start: integer}[]
---@field choices integer

--- By character class, a byte for each character that is 1 for its members.
local sets = setmetatable({}, {
  __index = function(sets, class)
    local members = {}
    for byte = 0, 255 do
      members[byte + 1] = find(string.char(byte), "^" .. class .. "()") and 1 or 0
    end
    sets[class] = string.char(table.unpack(members))
    return sets[class]
  end,
})

---@param draft PatternDraft
---@param kind string
---@param class? string
---@param first? integer
---@param second? integer
local function add(draft, kind, class, first, second)
  local item = kind .. string.char(first or 0, second or 0) .. (class and sets[class] or NO_SET)
  table.insert(draft.items, item)
end

--- Where the character class at `start` ends. A set's first member may be a ].
---@param text string
---@param start integer
---@return integer? position after it; nil if it does not end
local function after_class(text, start)
  local position = match(text, "^%[%^?()", start)
  if not position then
    return match(text, "^%%.()", start) or match(text, "^[^%%]()", start)
  end
  while position <= #text do
    position = position + (text:sub(position, position) == "%" and 2 or 1)
    if text:sub(position, position) == "]" then
      return position + 1
    end
  end
  return nil
end

---@param draft PatternDraft
---@param text string
---@param start integer
---@return integer? position of the next item
local function add_class(draft, text, start)
  local stop = after_class(text, start)
  local class, count = stop and text:sub(start, stop - 1), stop and match(text, "^[*+?-]", stop)
  if not count or count == "+" then
    add(draft, "1", class)
  end
  if not count then
    return stop
  end
  add(draft, count == "+" and "*" or count, class, draft.choices)
  draft.choices = draft.choices + 1
  return draft.choices <= MOST_CHOICES and stop + 1 or nil
end

---@param draft PatternDraft
---@param text string
---@param start integer
---@return integer? position of the next item; nil if this one is malformed
local function add_item(draft, text, start)
  local one, two, captures = text:sub(start, start), text:sub(start, start + 1), draft.captures
  if one == "(" then
    add(draft, "(", nil, #captures)
    table.insert(captures, false)
    table.insert(draft.open, { number = #captures, start = start + 1 })
    return #captures <= MOST_CAPTURES and start + 1 or nil
  elseif one == ")" then
    local last = table.remove(draft.open)
    if last then
      add(draft, ")", nil, last.number - 1)
      captures[last.number] = text:sub(last.start, start - 1)
    end
    return last and start + 1
  elseif two == "$" then
    add(draft, "$")
    return start + 1
  elseif two == "%b" then
    add(draft, "b", nil, text:byte(start + 2, start + 3))
    return match(text, "^%%b..()", start)
  elseif two == "%f" then
    local stop = find(text, "^%[", start + 2) and after_class(text, start + 2)
    add(draft, "f", stop and text:sub(start + 2, stop - 1))
    return stop
  elseif find(two, "^%%%d") then
    local number = tonumber(two:sub(2))
    -- A position is never found again, and nothing is in the empty set.
    add(draft, captures[number] == "" and "1" or "=", nil, math.max(number - 1, 0))
    return captures[number] and start + 2 or nil
  end
  return add_class(draft, text, start)
end

local compiled = setmetatable({}, { __mode = "v" })

---@param text string
---@return Pattern? pattern nil if it is malformed
function patterns.compile(text)
  local pattern = compiled[text]
  if pattern then
    return pattern
  end
  local draft = { items = {}, captures = {}, open = {}, choices = 0 }
  local is_anchored = text:sub(1, 1) == "^"
  local position = is_anchored and 2 or 1 ---@type integer?
  while position and position <= #text do
    position = add_item(draft, text, position)
  end
  if position and not draft.open[1] then
    pattern =
      { items = table.concat(draft.items), is_anchored = is_anchored, captures = draft.captures }
    compiled[text] = pattern
  end
  return pattern
end

--- The text within each pair of capturing parentheses.
---@param text string
---@return string[]? captures nil if the pattern is malformed
function patterns.captures(text)
  return (patterns.compile(text) or {}).captures
end

--- Goes through the matches as gsub does. Each is the first and last position of the whole, then
--- those of each capture.
---@param pattern Pattern
---@param subject string
---@param start integer from 1
---@return fun(): integer[]?
function patterns.each(pattern, subject, start)
  local last_end
  return function()
    local found = not (pattern.is_anchored and last_end)
      and host.find_pattern(subject, pattern.items, pattern.is_anchored, start)
    if found and found[2] == last_end then
      found = host.find_pattern(subject, pattern.items, false, start + 1)
    end
    if found then
      start, last_end = found[2] + 1, found[2]
    end
    return found or nil
  end
end

return patterns
