-- Reads a figure as programs print it: whole and in the benchmark's unit, or not at all.
local fields = require("support.userfile.fields")
local secrets = require("support.secrets")
local tables = require("support.tables")

local figures = {}

--- No real figure lies beyond these, and sums and ratios of those within them stay finite.
local LEAST, MOST = 1e-30, 1e30

local CONTEXT = 40 -- This many bytes on each side of a capture are looked at.
local LONGEST = 400 -- Even "%f" of the largest double is shorter.

local SECONDS = {}
for seconds, names in pairs({
  [1e-12] = "ps psec picosecond picoseconds",
  [1e-9] = "ns nsec nsecs nanosecond nanoseconds",
  [1e-6] = "us µs μs usec usecs microsecond microseconds",
  [1e-3] = "ms msec msecs millisecond milliseconds",
  [1] = "s sec secs second seconds",
  [60] = "m min mins minute minutes",
  [3600] = "h hr hrs hour hours",
  [86400] = "d day days",
}) do
  for name in names:gmatch("[^ ]+") do
    SECONDS[name] = seconds
  end
end

-- stylua: ignore
local PREFIXES = {
  k = 1e3, K = 1e3, M = 1e6, G = 1e9, T = 1e12, P = 1e15,
  Ki = 2 ^ 10, Mi = 2 ^ 20, Gi = 2 ^ 30, Ti = 2 ^ 40, Pi = 2 ^ 50,
}

local PREFIX_WORDS = { thousand = "k", million = "M", billion = "G" }

local UNIT = "[%a\128-\255][%a\128-\255/]*"

--- What a number goes on with, after its capture and before it. The first are part of a number
--- wherever they stand. The others may also stand between two, if the pattern itself matches them.
local AFTER = { "^%.?%d", "^[eEdD][+-]?%d", "^x%x", "^ ?[x*] ?10%^", "^ ?× ?10" }
local BEFORE = { "[%d-]$", "−$", "[^%a.]%.$", "^%.$", "[%d.][eEdD]%+?$", "0x%x*$", "10%^$" }
local SEPARATORS = { "[,:'_]", "’", "\u{A0}", "\u{202F}", "\u{2009}" }

--- The seconds in the ms of ms/step.
---@param unit string
---@return number?
local function seconds_per_item(unit)
  local time, item = unit:lower():match("^([^/]+)/(.+)")
  return not SECONDS[item] and SECONDS[time] or nil
end

--- The ways to read a unit: as a time, or as so many of a plainer one.
---@param unit string
---@return table<string, number> sizes by the plainer unit
local function readings(unit)
  local function plain(name)
    name = name:gsub("[Bb]ytes?", "B"):gsub("^[Bb]its?", "b"):gsub("/sec%a*$", "/s")
    name = name:gsub("^([Bb])ps$", "%1/s")
    return (name:sub(1, 1) == "B" and name or name:lower()):gsub("ops?/s$", "ops")
  end
  local sizes = { [plain(unit)] = 1, s = SECONDS[unit:lower()] or seconds_per_item(unit) }
  local is_lower_case = unit:find("^[mgtp]f?l?op") or unit:find("^[mgt][bB]")
  for length = 1, #unit > 1 and 2 or 0 do
    local size = PREFIXES[is_lower_case and unit:sub(1, length):upper() or unit:sub(1, length)]
    if size and #unit > length and not sizes.s then
      sizes[plain(unit:sub(length + 1))] = size
    end
  end
  -- A lone b is often written for bytes.
  if sizes["b/s"] and (unit:find("[Bb]it") or unit:find("bps$")) then
    sizes["B/s"] = sizes["b/s"] / 8
  end
  return sizes
end

--- What a figure in the printed unit is multiplied by to be in the wanted one.
---@param printed string
---@param wanted string
---@return number? factor nil where they are not of one kind
local function factor_of(printed, wanted)
  local from, to = readings(printed), readings(wanted)
  local base = tables.find(tables.keys(from), function(name)
    return to[name]
  end)
  local item, wanted_item = printed:match("/(.+)"), wanted:match("/(.+)")
  local items = base == "s" and item and wanted_item and factor_of(item, wanted_item) or 1
  return base and from[base] / to[base] / items
end

--- Whether units that cannot be converted still measure one thing, as s/it and it/s, or Mb/s and
--- GB/s.
---@param printed string
---@param wanted string
---@return boolean
local function are_at_odds(printed, wanted)
  local from, to = readings(printed), readings(wanted)
  local is_inverse = seconds_per_item(printed) and wanted:find("/s$")
    or seconds_per_item(wanted) and printed:find("/s$")
  local is_traffic = (from["b/s"] or from["B/s"]) and (to["b/s"] or to["B/s"])
  return (is_inverse or is_traffic) and printed:lower() ~= wanted:lower() or false
end

--- The same for a bare prefix, as in 1.5k. It takes the place of the wanted unit's own.
---@param prefix string
---@param wanted string
---@return number? factor nil where the wanted unit may or may not start with a prefix
local function factor_of_prefix(prefix, wanted)
  local own = PREFIXES[wanted:sub(1, 2)] or PREFIXES[wanted:sub(1, 1)]
  local is_sure = not own or own == PREFIXES[prefix] or wanted:find("^%ai?%u")
  return is_sure and PREFIXES[prefix] / (own or 1) or nil
end

--- A plain number, also with Fortran's 1.5D+00, or with commas that can only group thousands.
---@param word string
---@return number?
local function number_of(word)
  local groups, rest = word:match("^[1-9]%d?%d?(,[%d,]+)(.*)")
  local is_grouped = groups
    and groups:gsub(",%d%d%d", "") == ""
    and (#groups > 4 or rest:find("^%."))
  return tonumber(((is_grouped and word:gsub(",", "") or word):gsub("^([%d.]+)[dD]", "%1e")))
end

--- Reads a time such as 1:02:03, 2:03.50 or 2m3.5s. 2:03 may be minutes or hours, and is not read.
---@param word string
---@return number? seconds
local function seconds_of(word)
  local hours, minutes, seconds = word:match("^(%d+):([0-5]%d):([0-5]%d%.?%d*)$")
  if not hours then
    minutes, seconds = word:match("^(%d+):([0-5]%d%.%d+)$")
  end
  if seconds then
    return 3600.0 * (tonumber(hours) or 0) + 60.0 * tonumber(minutes) + tonumber(seconds)
  end
  local sum, least = 0, math.huge
  local rest = word:gsub("(%d+%.?%d*) ?(%a+) ?", function(count, unit)
    local size = SECONDS[unit]
    if size and size < least then
      sum, least = sum + tonumber(count) * size, size
      return ""
    end
  end)
  return rest == "" and sum or nil
end

--- Whether a time of several parts goes on beside the capture, as in 1m58s or 1 min 58 s.
---@param before string
---@param after string
---@return boolean
local function is_part_of_time(before, after)
  before = before:gsub(",? and $", " "):gsub(", $", " ")
  after = after:gsub("^( ?%a+),? and ", "%1 "):gsub("^( ?%a+), ", "%1 ")
  local earlier = SECONDS[before:match("%d ?(%a+) ?$")] or 0
  local own, rest = after:match("^ ?(%a+)(.*)")
  local size, later = SECONDS[own] or 0, SECONDS[(rest or ""):match("^ ?[%d.,]+ ?(%a+)")]
  return earlier >= 60 and size > 0 and size < earlier
    or size >= 60
      and (later and later < size or (rest:find("^%d") or rest:find("^ %d+:%d%d")) ~= nil)
end

--- A pattern such as ([%d.]+) would take 1.5 from -1.5 or 1.5e-3, and 1 from 1,5 or 1:58.
---@param word string
---@param around Surroundings
---@return boolean
local function is_partial(word, around)
  local before, after = around.before, around.after
  local is_whole_part = not word:find("%.")
  local function is_joined(separator)
    return around.starts_match and before:find("%d" .. separator .. "$")
      or around.ends_match and is_whole_part and after:find("^" .. separator .. "%d")
  end
  return (
    tables.find(AFTER, function(form)
      return after:find(form)
    end)
    or tables.find(BEFORE, function(form)
      return before:find(form)
    end)
    or tables.find(SEPARATORS, is_joined)
    or around.ends_match and word:find("^%d%d?%d?$") and after:find("^ %d%d%d%f[%D]")
    or around.ends_match and word:find("^[1-9]%d?%d?%.%d%d%d$") and after:find("^,%d+%f[^%d.,]")
    or around.ends_match and after:find("^%-%d%d:%d%d")
    or word:find("^0%d%d%f[%D]") and before:find("%d $")
    or around.starts_match and word:find("^%d%d%d$") and before:find("%f[%d]%d%d?%d? %d%d%d $")
    or is_part_of_time(before, after)
  )
      and true
    or false
end

--- The unit that follows a number. "min" may be the label of the next, and "m" is too many things.
---@param after string
---@return string?
local function unit_after(after)
  after = after:gsub("\27%[[%d;]*m", ""):gsub("^[ \t]*[(%[](" .. UNIT .. ")[)%]]", function(unit)
    return unit ~= "min" and " " .. unit
  end)
  after = after:gsub("^ (%a+) %f[%a]", function(word)
    local prefix = PREFIX_WORDS[word] or PREFIXES[word] and word
    return prefix and " " .. prefix
  end)
  local gap, unit, rest = after:match("^([ \t]*)(" .. UNIT .. ")(.*)")
  if not unit then
    return nil
  end
  local is_label = rest:find("^ ?[:=]") or unit == "min" and rest:find("^%s+[%d.]+ +max")
  return not (is_label or gap ~= "" and unit:lower() == "m") and unit or nil
end

---@class Surroundings
---@field before string
---@field after string
---@field starts_match boolean the pattern has matched nothing before its capture
---@field ends_match boolean likewise, after it

---@param word string
---@param after string what follows it
---@param unit string
---@return number?
local function value_of(word, after, unit)
  local number, glued = number_of(word), nil
  if not number then
    local seconds = SECONDS[unit:lower()] and not word:find("M") and seconds_of(word)
    if seconds then
      return seconds / SECONDS[unit:lower()]
    end
    local digits, letters = word:match("^(.*%d) ?(" .. UNIT .. ")$")
    number, glued = digits and number_of(digits), letters
  end
  local printed = number and (glued or unit_after(after))
  if printed and PREFIXES[printed] and (glued or after:find("^%a")) then
    local factor = factor_of_prefix(printed, unit)
    return factor and number * factor
  end
  local factor = printed and factor_of(printed, unit)
  local is_unsure = glued or printed and are_at_odds(printed, unit)
  return factor and number * factor or not is_unsure and number or nil
end

--- The measurement of a verified run.
---@param value any
---@param shown? any what it was read from
---@return Measurement
function figures.measurement(value, shown)
  if type(value) == "number" and value >= LEAST and value <= MOST then
    value = value + 0.0
    return { status = "ok", value = value, details = { rates = { value }, validations = {} } }
  end
  local format = "its figure is %s, but must be a number above 0, between %g and %g"
  return { status = "wrong", log = format:format(fields.shown(shown or value), LEAST, MOST) }
end

--- Reads a text that is the figure and nothing else.
---@param word string
---@param unit string the benchmark's
---@param after? string what follows it in the output
---@param shown? string the word as it may be quoted
---@return Measurement
function figures.read(word, unit, after, shown)
  local trimmed = #word <= LONGEST and word:match("^%s*(.-)%s*$") or ""
  local value = value_of(trimmed, word:match("%s?$") .. (after or ""), unit)
  local result = figures.measurement(value, shown or word)
  local printed = not value and number_of(trimmed) and unit_after(after or "")
  if printed then
    result.log = ("its figure %s cannot be converted to %s from the unit printed after it"):format(
      fields.shown(shown or word),
      unit
    )
  elseif not value and trimmed:find("%d[,:]%d") then
    result.log = result.log
      .. "; this can be read in two ways, so print it plainly, or have a "
      .. "function as figure"
  end
  return result
end

--- Reads a pattern's capture, unless that is only a part of a number.
---@param output string
---@param found integer[] the first and last position of the match, then of the capture
---@param unit string the benchmark's
---@return Measurement
function figures.captured(output, found, unit)
  local first, last = found[3], found[4]
  local word, shown = output:sub(first, last), secrets.excerpt(output, first, last)
  local around = {
    before = word:find("^%s") and "" or output:sub(math.max(first - CONTEXT, 1), first - 1),
    after = output:sub(last + 1, last + CONTEXT),
    starts_match = first == found[1],
    ends_match = last == found[2],
  }
  if #word <= LONGEST and word:find("%d") and not word:find("%s$") and is_partial(word, around) then
    local left, right = around.before:match("[^\n]*$"), around.after:match("^[^\n]*")
    local line = secrets.excerpt(output, first - #left, last + #right)
    local format = 'the pattern figure takes only %s of a longer or negative number, in "%s"; '
      .. "capture all of it, as (%%S+) does, or match in the pattern what is another number"
    return { status = "wrong", log = format:format(shown, (line:gsub("%c", " "))) }
  end
  return figures.read(word, unit, around.after, shown)
end

return figures
