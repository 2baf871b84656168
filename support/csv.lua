-- Fields of delimited text, quoted as in RFC 4180.
local csv = {}

local QUOTE, SPACE, NEWLINE = ('" \n'):byte(1, 3)

--- Text that would pass for a formula or a number is written behind an apostrophe.
---@param text string
---@return boolean
local function needs_apostrophe(text)
  return (text:find("^%s*[=+@'-]") or text:find("^[%d,.]+$") or tonumber(text)) ~= nil
end

--- The text of a field without quotes, and where it ends.
---@param text string
---@param from integer
---@param separator string
---@return string, integer
local function plain_field(text, from, separator)
  local stop = text:find("[\n" .. separator .. "]", from) or #text + 1
  local field = text:sub(from, stop - 1)
  return field:match("^.*%S") or "", stop
end

---@param text string
---@param from integer of the opening quote
---@return string? field nil when the quote is never closed
---@return integer after
local function quoted_field(text, from)
  local close = text:find('"', from + 1, true)
  while close and text:byte(close + 1) == QUOTE do
    close = text:find('"', close + 2, true)
  end
  return close and (text:sub(from + 1, close - 1):gsub('""', '"')), (close or #text) + 1
end

--- The quick way through a line that has neither quotes nor spaces, as most have.
---@param line string
---@param separator string
---@param most integer
---@return string[]? fields nil for any other line, and for one of too many fields
local function simple_fields(line, separator, most)
  local fields, from = {}, 1
  if line:find(separator == "\t" and '[" ]' or '[" \t]') then
    return nil
  end
  for index = 1, most do
    local stop = line:find(separator, from, true)
    fields[index] = line:sub(from, (stop or 0) - 1)
    if not stop then
      return fields
    end
    from = stop + 1
  end
  return nil
end

--- One record. Spaces around a field do not count.
---@param text string with "\n" between its lines
---@param from integer
---@param separator string one character
---@param most integer fields
---@return string[]? fields
---@return integer|string after where the next record starts, or what is wrong with this one
function csv.record(text, from, separator, most)
  local line_end = text:find("\n", from, true) or #text + 1
  local simple = simple_fields(text:sub(from, line_end - 1), separator, most)
  if simple then
    return simple, line_end + 1
  end
  local fields, delimiter = {}, separator:byte()
  local blanks = separator == "\t" and "^ *()" or "^[ \t]*()"
  repeat
    from = text:match(blanks, from)
    local field ---@type string?
    if text:byte(from) == QUOTE then
      field, from = quoted_field(text, from)
      from = text:match(blanks, from)
    else
      field, from = plain_field(text, from, separator)
    end
    local follower = text:byte(from) or NEWLINE
    if not field then
      return nil, "a quote is never closed"
    elseif follower ~= delimiter and follower ~= NEWLINE then
      return nil, "text follows a closing quote"
    elseif #fields == most then
      return nil, ("there are more than %d columns"):format(most)
    end
    fields[#fields + 1], from = field, from + 1
  until follower == NEWLINE
  return fields, from
end

--- Undoes the apostrophe of csv.field.
---@param field string
---@return string
function csv.unguarded(field)
  return field:sub(1, 1) == "'" and needs_apostrophe(field:sub(2)) and field:sub(2) or field
end

--- Text as a field that no spreadsheet evaluates.
---@param text string
---@return string
function csv.field(text)
  text = needs_apostrophe(text) and "'" .. text or text
  if text:find('[%c",;]') or text:byte(1) == SPACE or text:byte(-1) == SPACE then
    return '"' .. text:gsub('"', '""') .. '"'
  end
  return text
end

return csv
