-- The text reports of Intel's aoc: acl_quartus_report.txt, and its log.
local reading = require("search.backends.fpga.reports.reading")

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
  local actual, clock_at = reading.field(text, "Actual clock freq")
  reading.need(actual, "'Actual clock freq'")
  local limit = reading.need(text:match("\nKernel fmax ?: ?([^\n]*)\n"), "the end of 'Kernel fmax'")
  local report = {
    stage = "final",
    scope = "device",
    fmax_mhz = reading.clock(reading.need_number(actual, clock_at, "the clock")),
    timing_limit_mhz = reading.clock(limit),
    logic_unit = "ALM",
    ram_unit = "M20K",
    available = {},
  }
  for name, label in pairs(COUNTS) do
    local value, at = reading.field(text, label)
    report[name] = value and reading.need_number(value, at, label)
    report.available[name] = value and reading.number(value:match("/(.*)"))
  end
  return report
end

---@param text string
---@return SynthesisReport
local function read_log(text)
  local from = text:match(".*()Estimated Resource Usage Summary")
  if not from then
    reading.refuse(
      "it has no table of resources, which some versions leave out; inspect "
        .. "reports/lib/json/summary.json or acl_quartus_report.txt"
    )
  end
  local percent = {}
  for name, label in pairs(PERCENTAGES) do
    local cell, at = text:match("\n; ?" .. label .. " ?;[ <]*([^;\n]-) ?;()", from)
    percent[name] = cell and reading.need_number(cell, at, label)
  end
  reading.need(next(percent) and text:find("%% ?;\n%+%-[-+]*[;+]", from), "the end of the table")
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
