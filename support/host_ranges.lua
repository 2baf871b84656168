-- Host names in the short form of Slurm and Flux, such as "node[01-04,07]".
local host_ranges = {}

local MOST_HOSTS, LONGEST_NAME, MOST_BRACKETS = 100000, 253, 8

---@param names string[] to add to
---@param item string one name, with brackets
---@param depth integer of the next bracket
---@return string? mistake
local function add_item(names, item, depth)
  local before, ranges, after = item:match("^([^%[%]]*)%[([^%[%]]+)%](.*)$")
  if not before or depth > MOST_BRACKETS then
    if #item > LONGEST_NAME then
      return ("what has more than %d characters is not a host name"):format(LONGEST_NAME)
    end
    names[#names + 1] = item
    return #names > MOST_HOSTS and ("more than %d hosts"):format(MOST_HOSTS) or nil
  end
  for range in (ranges .. ","):gmatch("(.-),") do
    local first, last = range:match("^(%d+)%-(%d+)$")
    first, last = first or range:match("^%d+$"), last or range
    if not first or #first > 15 or #last > 15 or tonumber(first) > tonumber(last) then
      return ('"%s" is not a range such as 01-04'):format((range:sub(1, 24):gsub("%c", "?")))
    end
    for number = tonumber(first), tonumber(last) do
      local name = before .. ("%0" .. #first .. "d"):format(number) .. after
      local mistake = add_item(names, name, depth + 1)
      if mistake then
        return mistake
      end
    end
  end
  return nil
end

---@param list string
---@return string[] items which commas or spaces part, outside brackets
function host_ranges.items(list)
  local items = {}
  local hidden = list:gsub("%[[^%[%]]*%]", function(ranges)
    return (ranges:gsub("%s", ""):gsub(",", "\0"))
  end)
  for item in hidden:gmatch("[^,%s]+") do
    items[#items + 1] = item:gsub("\0", ",")
  end
  return items
end

---@param list string
---@param names? string[] to add to
---@return string[]? names
---@return string? mistake
function host_ranges.expand(list, names)
  names = names or {}
  for _, item in ipairs(host_ranges.items(list)) do
    local mistake = add_item(names, item, 1)
    if mistake then
      return nil, mistake
    end
  end
  return names
end

--- Keeps the order. Each item is a name, or has one range.
---@param names string[]
---@return string[] items
function host_ranges.compress(names)
  local items, index = {}, 1
  while names[index] do
    local before, digits, after = names[index]:match("^(.-)(%d+)(%D*)$")
    local count = 1
    local function number(offset)
      return ("%0" .. #digits .. "d"):format(tonumber(digits) + offset)
    end
    while digits and #digits <= 9 and names[index + count] == before .. number(count) .. after do
      count = count + 1
    end
    items[#items + 1] = count == 1 and names[index]
      or ("%s[%s-%s]%s"):format(before, digits, number(count - 1), after)
    index = index + count
  end
  return items
end

return host_ranges
