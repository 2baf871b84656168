-- The text reports of Intel's aoc: acl_quartus_report.txt, and its log.
local parsing = require("search.backends.fpga.vendor_reports.parsing")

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

---@type ReportFormat[]
return {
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
