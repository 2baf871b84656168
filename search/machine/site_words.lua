-- A site's words may hold its modules' variables: $NAME, ${NAME}, or ${NAME:-$OTHER} where the
-- name depends on the version of a module. All else stays text.
local secrets = require("support.secrets")
local tables = require("support.tables")

local site_words = {}

local NAME = "([%a_][%w_]*)"

---@param word string
---@return (string|string[])[] parts text, or the names of which the first that is set counts
local function parts_of(word)
  local start, name, after = word:match("()%${?" .. NAME .. "}?()")
  if not start then
    return { word ~= "" and word or nil }
  end
  local other, finish = word:match("^%${[%w_]+:%-%$" .. NAME .. "}()", start)
  local before = { start > 1 and word:sub(1, start - 1) or nil }
  return tables.join(before, { { name, other } }, parts_of(word:sub(finish or after)))
end

--- Replaces a word's variables with the values of this process's environment.
---@param word string
---@return string? expanded
---@return string? unset the name of a variable that is not set
function site_words.expand(word)
  local expanded = ""
  for _, part in ipairs(parts_of(word)) do
    local value = type(part) == "string" and part or os.getenv(part[1])
    if (value or "") == "" and part[2] then
      value = os.getenv(part[2])
    end
    if not value then
      return nil, part[1]
    end
    expanded = expanded .. value
  end
  return expanded
end

--- Writes a word for a shell, in which a variable that is not set is an error.
---@param word string
---@param site_name string
---@return string
function site_words.for_shell(word, site_name)
  return table.concat(tables.map(parts_of(word), function(part)
    if type(part) == "string" then
      return secrets.shell_word(part)
    end
    local unset = part[2] and ("is not set, nor is %s,"):format(part[1]) or "is not set"
    local last = ("${%s:?%s by the modules of %s}"):format(part[#part], unset, site_name)
    return ('"%s"'):format(part[2] and ("${%s:-%s}"):format(part[1], last) or last)
  end))
end

return site_words
