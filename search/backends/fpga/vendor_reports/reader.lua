-- Reads a report of Intel's or Xilinx's FPGA tools, whose format it tells by content.
local tables = require("support.tables")

local synthesis_report = {}

---@class Usage
---@field logic? number
---@field registers? number
---@field ram_blocks? number
---@field dsp? number
---@field uram? number
---@field name? string

--- A figure that the file does not give is nil.
---@class SynthesisReport: Usage
---@field dialect string
---@field title string
---@field stage "estimate"|"final" before place and route, or after
---@field scope? "device"|"kernels"|"one-kernel"
---@field fmax_mhz? number
---@field timing_limit_mhz? number
---@field target_mhz? number
---@field logic_unit? "ALM"|"ALUT"|"LUT"
---@field ram_unit? "M20K"|"BRAM36"|"BRAM18"
---@field dsp_printed? integer a zero that is not to be believed
---@field percent? table<string, number>
---@field available? Usage
---@field kernels? Usage[]
---@field slrs? Usage[]
---@field tool? string
---@field warnings string[]

synthesis_report.RESOURCES = { "logic", "registers", "ram_blocks", "dsp" }

--- A log may quote other reports' words, so it comes last.
---@type ReportFormat[]
local FORMATS = tables.join(
  require("search.backends.fpga.vendor_reports.intel_json"),
  require("search.backends.fpga.vendor_reports.vivado"),
  require("search.backends.fpga.vendor_reports.vitis"),
  require("search.backends.fpga.vendor_reports.intel")
)

--- No report has a longer line that matters, and patterns stay quick on shorter ones.
local LONGEST_LINE = 2000

--- Lines end with "\n", the first also starts with it, and words are one space apart.
---@param content string
---@return string
local function normalized(content)
  local text = content:gsub("^\u{FEFF}", ""):gsub("\r\n?", "\n"):gsub("\u{A0}", " ")
  return (("\n" .. text):gsub("[ \t]+", " "):gsub(" ?\n ?", "\n"))
end

---@param text string
---@return string
local function without_long_lines(text)
  return (
    text:gsub("[^\n]+", function(line)
      return #line > LONGEST_LINE and line:sub(1, LONGEST_LINE) or nil
    end)
  )
end

---@param text string
---@return ReportFormat?
local function format_of(text)
  for _, format in ipairs(FORMATS) do
    for _, mark in ipairs(format.marks) do
      if text:find(mark) then
        return format
      end
    end
  end
  return nil
end

--- Without a cause, the text is no synthesis report at all.
---@param content string
---@return SynthesisReport? report
---@return string? cause why it is refused, to follow the file's name
function synthesis_report.parse(content)
  local text = not content:find("\0", 1, true) and normalized(content) or ""
  local format = format_of(text)
  if not format then
    return nil
  end
  text = format.dialect:find("json$") and text or without_long_lines(text)
  local is_read, report = pcall(format.read, text)
  if is_read then
    return tables.merge({ dialect = format.dialect, title = format.title, warnings = {} }, report)
  elseif type(report) ~= "table" then
    error(report, 0)
  end
  local refusal = report --[[@as Refusal]]
  local line = refusal.at and select(2, text:sub(1, refusal.at - 1):gsub("\n", ""))
  local place = line and ("in line %d "):format(line) or ""
  return nil, ("looks like %s, but %s%s"):format(format.title, place, refusal.cause)
end

return synthesis_report
