-- The JSON behind Intel's HTML report: quartus.json, and the estimates of summary.json.
local json = require("support.json")
local parsing = require("search.backends.fpga.vendor_reports.parsing")
local tables = require("support.tables")

local FITTED = { logic = "alm", registers = "reg", ram_blocks = "ram", dsp = "dsp" }
local COLUMNS = { logic = "AL[MU]", registers = "FFs", ram_blocks = "RAMs", dsp = "DSPs" }

--- aoc 19.4 writes labels into its arrays, as in "data":["ALMs": 132.5, "FFs": 421].
---@param text string
---@return table
local function decode(text)
  local repaired = text:gsub('("data" ?: ?%[)(" ?%a[^%[%]]*)', function(opening, items)
    return opening .. items:gsub('"[^"]*" ?:', "")
  end)
  local document, cause = json.decode(repaired)
  if type(document) ~= "table" then
    parsing.refuse("it is cut short or damaged: %s", cause or "it is no JSON object")
  end
  return document
end

--- The tables in a section's list of that name.
---@param section any
---@param name string
---@return table[]
local function members(section, name)
  local list = type(section) == "table" and section[name]
  return tables.filter(type(list) == "table" and list or {}, function(member)
    return type(member) == "table"
  end)
end

--- The rows of a section that has "columns", of which the first is the name, and "children".
---@param section any
---@param columns table<string, string>
---@return table[]
local function tabulated(section, columns)
  return tables.map(members(section, "children"), function(child)
    local row = { name = tostring(child.name) } ---@type table<string, any>
    local is_whole = type(section.columns) == "table" and type(child.data) == "table"
    for name, index in pairs(is_whole and parsing.columns(section.columns, columns) or {}) do
      row[name] = parsing.number(child.data[index - 1])
    end
    return row
  end)
end

---@param rows Usage[]
---@param words string
---@return Usage? figures without the name
local function named(rows, words)
  local row = tables.find(rows, function(row)
    return row.name:find(words)
  end)
  local figures = row and tables.merge(row) or {}
  figures.name = nil
  return next(figures) and figures or nil
end

---@param node table
---@return Usage
local function fitted(node)
  local usage = { name = tostring(node.name) } ---@type table<string, any>
  for name, key in pairs(FITTED) do
    usage[name] = parsing.number(node[key])
  end
  return usage
end

--- Older files have the kernels alone, and only the timing limit.
---@param text string
---@return SynthesisReport
local function read_quartus(text)
  local document = decode(text)
  local usage, clocks = document.quartusFitResourceUsageSummary, document.quartusFitClockSummary
  local nodes, old_rows = members(usage, "nodes"), tabulated(usage, COLUMNS)
  local rows = tables.join(tables.map(nodes, fitted), old_rows)
  local device = named(rows, "Total Used")
  local total = device or named(rows, "Kernel System") or named(rows, "^Full design")
  if not total then
    parsing.refuse("it has no figures, as before Quartus has run; summary.json has the estimates")
  end
  local clock = members(clocks, "nodes")[1] or tabulated(clocks, { limit = "Kernel fmax" })[1] or {}
  if clock["kernel clock"] then
    local at = text:find('"kernel clock"', 1, true) or 2
    parsing.need_number(tostring(clock["kernel clock"]), at, "the kernel clock")
  end
  return tables.merge(total or {}, {
    stage = "final",
    scope = device and "device" or "kernels",
    fmax_mhz = parsing.clock(clock["kernel clock"]),
    timing_limit_mhz = parsing.clock(clock["kernel clock fmax"] or clock.limit),
    logic_unit = "ALM",
    ram_unit = "M20K",
    kernels = tables.filter(rows, function(row)
      return not row.name:find(" ")
    end),
  })
end

---@param text string
---@return SynthesisReport
local function read_summary(text)
  local rows = tabulated(decode(text).estimatedResources, COLUMNS)
  return tables.merge(parsing.need(named(rows, "^Total$"), "the row 'Total'"), {
    stage = "estimate",
    scope = "device",
    logic_unit = "ALUT",
    ram_unit = "M20K",
    available = named(rows, "^Available$"),
    kernels = tables.filter(rows, function(row)
      return not (row.name:find(" ") or row.name == "Total" or row.name == "Available")
    end),
  })
end

---@type ReportFormat[]
return {
  {
    dialect = "intel-quartus-json",
    title = "Intel's quartus.json",
    marks = { '^%s*{.-"quartusFit' },
    read = read_quartus,
  },
  {
    dialect = "intel-summary-json",
    title = "Intel's summary.json",
    marks = { '^%s*{.-"performanceSummary"', '^%s*{.-"estimatedResources"' },
    read = read_summary,
  },
}
