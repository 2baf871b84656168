-- The reports of Intel's aoc: acl_quartus_report.txt, its log, quartus.json and summary.json.
local json = require("support.json")
local parsing = require("search.backends.fpga.vendor_reports.parsing")
local tables = require("support.tables")

local intel = {}

local COUNTS = {
  logic = "Logic utilization",
  registers = "Registers",
  ram_blocks = "RAM blocks",
  dsp = "DSP blocks",
}

local PERCENTAGES = {
  logic = "Logic utilization",
  aluts = "ALUTs",
  registers = "Dedicated logic registers",
  ram_blocks = "Memory blocks",
  dsp = "DSP blocks",
}

--- The clocks come last, so a file that goes on after them is whole.
---@param text string
---@return SynthesisReport
local function read_quartus_report(text)
  local actual, clock_at = parsing.field(text, "Actual clock freq")
  parsing.need(actual, "'Actual clock freq'")
  local limit = parsing.need(text:match("\nKernel fmax ?: ?([^\n]*)\n"), "the end of 'Kernel fmax'")
  local report = {
    stage = "final",
    scope = "device",
    fmax_mhz = parsing.clock(parsing.need_number(actual, clock_at, "the clock")),
    timing_limit_mhz = parsing.clock(limit),
    logic_unit = "ALM",
    ram_unit = "M20K",
    available = {},
  }
  for name, label in pairs(COUNTS) do
    local value, at = parsing.field(text, label)
    report[name] = value and parsing.need_number(value, at, label)
    report.available[name] = value and parsing.number(value:match("/(.*)"))
  end
  return report
end

---@param text string
---@return SynthesisReport
local function read_log(text)
  local from = text:match(".*()Estimated Resource Usage Summary")
  if not from then
    parsing.refuse(
      "it has no table of resources, which some versions leave out; inspect "
        .. "reports/lib/json/summary.json or acl_quartus_report.txt"
    )
  end
  local percent = {}
  for name, label in pairs(PERCENTAGES) do
    local cell, at = text:match("\n; ?" .. label .. " ?;[ <]*([^;\n]-) ?;()", from)
    percent[name] = cell and parsing.need_number(cell, at, label)
  end
  parsing.need(next(percent) and text:find("%% ?;\n%+%-[-+]*[;+]", from), "the end of the table")
  local version = text:match("Info: Version ([^\n]*)")
  return {
    stage = "estimate",
    scope = "device",
    percent = percent,
    tool = version and "Quartus " .. version,
    warnings = { "the log has only percentages; reports/lib/json/summary.json has counts" },
  }
end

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

--- The objects in the list that a section has under this name.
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
---@return Usage? figures Those of the first row whose name matches.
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
intel.JSON_FORMATS = {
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

---@type ReportFormat[]
intel.TEXT_FORMATS = {
  {
    dialect = "intel-quartus-report",
    title = "Intel's Quartus report",
    marks = { "^%s*ALUTs ?:", "\nLogic utilization ?: ?%d", "\nActual clock freq ?:" },
    read = read_quartus_report,
  },
  {
    dialect = "intel-aoc-log",
    title = "the log of Intel's aoc",
    marks = { "Estimated Resource Usage Summary", "\nCompiler Command: aoc ", "\naoc: %u" },
    read = read_log,
  },
}

return intel
