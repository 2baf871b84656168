-- Reads lists of hosts, in the forms that Open MPI, MPICH, PBS, Slurm and Flux write them.
local failure = require("support.failure")
local files = require("support.files")
local host_ranges = require("support.host_ranges")
local tables = require("support.tables")

local hostlist = {}

local MOST_BYTES = 32 << 20 -- PBS writes a line for each core
local LONGEST_LINE = 1 << 20

--- What a line says beside its hosts. How many ranks a node gets is the layout's choice.
---@param line string
---@return string
local function without_settings(line)
  local words = {}
  for word in line:gsub("#.*", ""):gsub("%s+", " "):gsub(" ?= ?", "="):gmatch("%S+") do
    local is_setting = word:find("^%a[%a_-]*=") or words[1] and word:find("^:?%d*$")
    words[#words + 1] = not is_setting and word:gsub("[:*]%d+[^,]*", ""):gsub(":$", "") or nil
  end
  return table.concat(words, " ")
end

--- A name must be safe as an argument of any launcher, and of the ssh behind it.
---@param name string
---@return string? mistake
local function misnamed(name)
  local shown = name:sub(1, 60):gsub("%c", "?")
  if name:find("^%-") then
    return ('the host name "%s" starts with a dash'):format(shown)
  elseif #name > host_ranges.LONGEST_NAME or not name:find("^[%w_][%w_.@-]*$") then
    return ('"%s" is not a host name, which has only letters, digits and . - _'):format(shown)
  end
  return nil
end

---@param line string
---@param names string[] to add to
---@return string? mistake
local function add_line(line, names)
  if #line > LONGEST_LINE then
    return "it is longer than 1 MiB"
  end
  local first = #names + 1
  local _, mistake = host_ranges.expand(without_settings(line), names)
  for index = first, #names do
    mistake = mistake or misnamed(names[index])
  end
  return mistake
end

---@param text string
---@param source string for messages
---@return string[] hosts in order, each once, and at least one
function hostlist.parse(text, source)
  if text:find("\0") then
    failure.usage("%s is not plain text; if it is UTF-16, save it as UTF-8", source)
  end
  local names, seen, number = {}, {}, 0
  for line in (text:gsub("^\239\187\191", ""):gsub("\r\n?", "\n") .. "\n"):gmatch("(.-)\n") do
    number = number + 1
    local mistake = not seen[line] and add_line(line, names)
    if mistake then
      failure.usage("%s line %d: %s", source, number, mistake)
    end
    seen[line] = true
  end
  return names[1] and tables.distinct(names, string.lower)
    or failure.usage("%s names no host", source)
end

---@param path string
---@return string[] hosts
function hostlist.read(path)
  local text, message = files.read(path, MOST_BYTES)
  return hostlist.parse(text or failure.usage("the list of hosts: %s", message), path)
end

return hostlist
