-- Tells apart the tasks whose lines take turns in one log, from what stands before those lines.
-- That may be a task's tag, but also a clock, a counter or someone's unfinished line.
local hpl_writers = {}

local FEW_ENTRIES = 4 -- Fewer entries may all follow the same unfinished line by chance.

local CALENDAR = {}
for name in ("MonTueWedThuFriSatSunJanFebMarAprMayJunJulAugSepOctNovDec"):gmatch("...") do
  CALENDAR[name] = ""
end

local TIMES = {
  "%d%d%d%d[-/]%d%d[-/]%d%d",
  "%d%d[/.]%d%d[/.]%d%d%d%d",
  "%f[%d]%d+:%d%d:%d%d[.,]?%d* ?[AP]M",
  "%f[%d]%d+:%d%d:%d%d[.,]?%d*",
  "%f[%w.]%d+%.%d+s?%f[^%w.]", -- Seconds since some start, but not a part of an IP address.
  "%d%d%d%d%d%d%d%d%d%d+", -- Seconds since 1970.
  "  %d+\t", -- The number of the line.
}

--- A prefix without its dates and times.
---@param prefix string
---@return string
function hpl_writers.label(prefix)
  if not prefix:find("%w") then
    return ""
  end
  local label = (prefix .. " "):gsub("%f[%a](%u%l%l) +%d%d?%f[%s]", CALENDAR)
  label = label:gsub("%f[%a]%u%l%l%f[%A]", CALENDAR)
  for _, pattern in ipairs(TIMES) do
    label = label:gsub(pattern, "")
  end
  label = label:gsub("%s+", " "):gsub("%[ ", "["):match("^ ?(.-) ?$")
  -- grep ends a file's name with a dash where it shows a line near a match.
  return (label:gsub("(%w)%-$", "%1:"))
end

---@class HplLabel
---@field name string
---@field count integer How many entries have it.
---@field kinds table<string, boolean> The kinds of those entries.
---@field is_apart? boolean A space or a delimiter follows it, as one follows a tag.
---@field family { size: integer, last?: HplLabel, takes_turns?: boolean } The labels of its shape.

---@param entries HplEntry[]
---@return HplLabel[] list The label of each entry.
---@return table<string, HplLabel> labels By name.
local function survey(entries)
  local list, labels, families, names = {}, {}, {}, {}
  for index, entry in ipairs(entries) do
    local name = names[entry.prefix] or hpl_writers.label(entry.prefix)
    local label = labels[name]
    if not label then
      local shape = name:gsub("%w[%w_.-]*", "w")
      families[shape] = families[shape] or { size = 0 }
      label = { name = name, count = 0, kinds = {}, family = families[shape] }
      label.family.size = label.family.size + 1
    elseif label.family.last ~= label then
      label.family.takes_turns = true
    end
    label.count, label.family.last = label.count + 1, label
    label.kinds[entry.kind] = true
    label.is_apart = label.is_apart or not entry.prefix:find("^[%w.]", -1)
    names[entry.prefix], labels[name], list[index] = name, label, label
  end
  return list, labels
end

--- The longest other label that this one ends with, or else starts with, and that is accepted.
---@param name string
---@param labels table<string, HplLabel>
---@param accept? fun(inner: HplLabel, rest: string): any
---@return HplLabel?
local function inner_label(name, labels, accept)
  for _, is_end in ipairs({ true, false }) do
    for size = #name - 1, is_end and 1 or 0, -1 do
      local inner = labels[is_end and name:sub(-size) or name:sub(1, size)]
      local rest = inner and (is_end and name:sub(1, -size - 1) or name:sub(size + 1))
      if inner and (not accept or accept(inner, rest)) then
        return inner
      end
    end
  end
  return nil
end

--- Tags have one shape and take turns. Labels that only follow each other are a clock, a counter,
--- or tasks that never overlap. Just two labels of a shape cannot be judged so, and count as tags.
---@param label HplLabel
---@param labels table<string, HplLabel>
---@return boolean
local function is_tag(label, labels)
  if not (label.is_apart and (label.family.takes_turns or label.family.size == 2)) then
    return false
  end
  -- A label that is another with words added is taken as that one plus an unfinished line, unless
  -- it opens a run or is clearly commoner. The empty label weighs less: launchers write it too.
  return label.kinds.banner and label.kinds.echo and label.kinds.threshold
    or not inner_label(label.name, labels, function(inner, rest)
      local is_number = rest:find(inner.name == "" and "^%S*%d%S*$" or "^%d+$") -- As "10:" to "0:".
      local margin = inner.name ~= "" and FEW_ENTRIES or rest:find(" ") and 1 or 0
      return not is_number and inner.count + margin > label.count
    end)
end

--- Who wrote each entry: the tag of its task, or "" where the log shows no such thing.
---@param entries HplEntry[]
---@return string[]
function hpl_writers.of(entries)
  local list, labels = survey(entries)
  local tags, known, writers = {}, {}, {}
  for name, label in pairs(labels) do
    tags[name] = is_tag(label, labels) and label or nil
  end
  for index, label in ipairs(list) do
    if not known[label] then
      local tag = tags[label.name] or next(tags) and inner_label(label.name, tags)
      known[label] = tag and tag.name or ""
    end
    writers[index] = known[label]
  end
  return writers
end

return hpl_writers
