-- Reads lists of hosts, as Open MPI, MPICH, PBS, Grid Engine, Slurm and Flux write them.
-- run-hpl.sh must read them alike: templates/hpl/hostlist.sh.in has the same functions in awk.
local failure = require("support.failure")
local files = require("support.files")
local host_ranges = require("support.host_ranges")
local tables = require("support.tables")

local hostlist = {}

local MOST_BYTES = 32 << 20 -- PBS writes a line for each core
local LONGEST_LINE = 1 << 20

local COUNTS = { slots = true, count = true, cpu = true, np = true }
--- sinfo and squeue print these above a column of hosts.
local TITLES = { hostname = true, hostnames = true, nodelist = true }

--- Whole names as "n1.ib", and what stands before their domains as "n1/".
---@alias HostSet table<string, true>

---@class HostReading
---@field source string
---@field number integer of the line
---@field names string[]
---@field unused HostSet those with no slots

---@param reading HostReading
---@param format string
---@param ... string
local function refuse(reading, format, ...)
  local shown = tables.map({ ... }, function(word)
    return (word:sub(1, 60):gsub("%c", "?"))
  end)
  failure.usage("%s line %d: " .. format, reading.source, reading.number, table.unpack(shown))
end

---@param name string
---@return boolean
local function is_ipv6(name)
  local colons = select(2, name:gsub(":", ""))
  local is_whole = colons == 7 or colons < 7 and name:find("::") and not name:find("::.*::")
  return is_whole and name:find("^[%x:.]+$") and not name:find(":::") or false
end

---@param name string
---@return string whole in lower case, and without a user
---@return string stem that without its domain; an address stays whole
local function spellings(name)
  local whole = name:lower():gsub("^.*@", "")
  return whole, (whole:find("^[%d.]+$") or whole:find(":")) and whole or whole:match("^[^.]*")
end

---@param set HostSet
---@param name string
local function include(set, name)
  local whole, stem = spellings(name)
  set[whole], set[stem .. "/"] = true, true
end

--- A name without a domain is the same host as that name with one. Two domains may be two hosts.
---@param set HostSet
---@param name string
---@return boolean?
local function includes(set, name)
  local whole, stem = spellings(name)
  return set[whole] or set[stem] or set[whole .. "/"]
end

--- A name must be safe as an argument of any launcher, and of the ssh behind it.
---@param reading HostReading
---@param name string
local function check_name(reading, name)
  if name:find("^%-") then
    refuse(reading, 'the host name "%s" starts with a dash', name)
  elseif not (name:find("^[%w_][%w_.@-]*$") or is_ipv6(name)) then
    refuse(reading, '"%s" is not a host name, which has only letters, digits and . - _', name)
  elseif TITLES[name:lower()] then
    refuse(reading, '"%s" is the title of a column, not a host; write # before it', name)
  end
end

--- The layout decides how many ranks a node gets, so only a count of 0 matters.
---@param reading HostReading
---@param first integer the first of the names that it is for
---@param count string
local function add_count(reading, first, count)
  if not count:find("^%d+$") then
    refuse(reading, '"%s" is not a count of slots', count)
  end
  for index = first, count:find("^0+$") and #reading.names or 0 do
    include(reading.unused, reading.names[index])
  end
end

--- Parts "n[1-2]:4", "n1*4", "n1:4:ifhn=x" or "[fd00::1]:4" into hosts and their count.
---@param item string
---@return string hosts
---@return string? count
local function split_count(item)
  local hosts, count = item:match("^([^:*]+)[:*](%d+)$")
  if not hosts and not item:find("^[%x:.]+$") then
    hosts, count = item:match("^([^:*]+):(%d+):%a")
  end
  hosts = hosts or item:match("^([^:]+):$")
  local address, after = item:match("^%[([^%]]*)%](.*)$")
  if address and is_ipv6(address) and (after == "" or after:find("^:%d+$")) then
    return address, after:match("%d+")
  end
  return hosts or item, count
end

--- Items are parted by commas. A number is the count of the item before it, and a setting is for
--- the whole word that holds the last host.
---@param reading HostReading
---@param word string
---@param last {word: integer, item: integer} where the line's latest begin, or 0; changed
---@return integer? first of the names that it added
local function add_word(reading, word, last)
  local first = nil
  for _, item in ipairs(host_ranges.items(word)) do
    local setting, value = item:match("^(%a[%a_-]*)=(.*)")
    if last.item > 0 and setting then
      if not COUNTS[setting:lower()] then
        break -- Its value may have commas.
      end
      add_count(reading, last.word, value)
    elseif last.item > 0 and item:find("^:?%d*$") then
      add_count(reading, first and last.item or last.word, item:match("%d+") or "1")
    else
      local hosts, count = split_count(item)
      last.item = #reading.names + 1
      first = first or last.item
      last.word = first
      local _, mistake = host_ranges.expand(hosts, reading.names)
      if mistake then
        refuse(reading, "%s", mistake)
      end
      for index = last.item, #reading.names do
        check_name(reading, reading.names[index])
      end
      add_count(reading, last.item, count or "1")
    end
  end
  return first
end

--- Hosts may stand side by side only if all are addresses, or all are names with a number. Anything
--- else is a title, a table or /etc/hosts.
---@param name string
---@return string?
local function form_of(name)
  if name:find(":") or name:find("^%d+%.[%d.]+$") then
    return "address"
  end
  return name:find("%a") and name:find("%d") and "numbered" or nil
end

---@param reading HostReading
---@param line string
local function add_line(reading, line)
  if #line > LONGEST_LINE then
    refuse(reading, "it is longer than 1 MiB")
  end
  line = line:gsub("^\239\187\191", ""):gsub("#.*", ""):gsub("%s+", " "):gsub(" ?([=,]) ?", "%1")
  -- Grid Engine follows the count with a queue and a binding.
  line = line:match("^( ?[^ @]+ %d+) [^ =]*@") or line
  if line:gsub("%[[^%[%] ]*%]", ""):find("[%[%]]") then
    refuse(reading, "a bracket is not closed, or holds a space")
  end
  local last, leader = { word = 0, item = 0 }, nil
  for word in line:gmatch("%S+") do
    local name = reading.names[add_word(reading, word, last)]
    if name and leader and not (form_of(name) and form_of(name) == form_of(leader)) then
      local format =
        '"%s" beside "%s" may not be two hosts; write one a line, and # before other text'
      refuse(reading, format, leader, name)
    end
    leader = leader or name
  end
end

---@param text string
---@param source string for messages
---@return string[] hosts in order, each once, and at least one
function hostlist.parse(text, source)
  if text:find("\0") then
    failure.usage("%s is not plain text; if it is UTF-16, save it as UTF-8", source)
  end
  local reading, seen = { source = source, number = 0, names = {}, unused = {} }, {}
  for line in (text:gsub("\r\n?", "\n") .. "\n"):gmatch("(.-)\n") do
    reading.number = reading.number + 1
    if not seen[line] then
      add_line(reading, line)
    end
    seen[line] = true
  end
  local hosts, taken = {}, reading.unused
  for _, name in ipairs(reading.names) do
    if not includes(taken, name) then
      hosts[#hosts + 1] = name
      include(taken, name)
    end
  end
  return hosts[1] and hosts
    or failure.usage("%s names no host%s", source, reading.names[1] and " that has slots" or "")
end

---@param path string
---@return string[] hosts
function hostlist.read(path)
  local text, message = files.read(path, MOST_BYTES)
  return hostlist.parse(text or failure.usage("the list of hosts: %s", message), path)
end

return hostlist
