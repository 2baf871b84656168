-- Checks a user's Lua pattern. Lua itself only finds one malformed when a match gets that far.
local patterns = {}

--- Where the set that opens at `start` ends. Its first member may be a ].
---@param pattern string
---@param start integer
---@return integer? position after it; nil if it does not end
local function after_set(pattern, start)
  local position = pattern:match("^%[%^?()", start)
  while position and position <= #pattern do
    position = position + (pattern:sub(position, position) == "%" and 2 or 1)
    if pattern:sub(position, position) == "]" then
      return position + 1
    end
  end
  return nil
end

--- The same for any item but a parenthesis.
---@param pattern string
---@param start integer
---@param is_closed boolean[] of each capture so far
---@return integer?
local function after_item(pattern, start, is_closed)
  local first, second = pattern:sub(start, start), pattern:sub(start + 1, start + 1)
  if first == "[" then
    return after_set(pattern, start)
  elseif first ~= "%" then
    return start + 1
  elseif second == "f" then
    return after_set(pattern, start + 2)
  elseif second:find("%d") then
    return is_closed[tonumber(second)] and start + 2 or nil
  end
  return pattern:match(second == "b" and "^%%b..()" or "^%%.()", start)
end

--- The text within each pair of capturing parentheses.
---@param pattern string
---@return string[]? captures nil if the pattern is malformed
function patterns.captures(pattern)
  local captures, is_closed, open = {}, {}, {}
  local position = 1 ---@type integer?
  while position and position <= #pattern do
    local character = pattern:sub(position, position)
    if character == "(" then
      table.insert(is_closed, false)
      table.insert(open, { number = #is_closed, start = position + 1 })
      position = position + 1
    elseif character == ")" then
      local last = table.remove(open)
      if not last then
        return nil
      end
      captures[last.number], is_closed[last.number] = pattern:sub(last.start, position - 1), true
      position = position + 1
    else
      position = after_item(pattern, position, is_closed)
    end
  end
  return position and not open[1] and captures or nil
end

return patterns
