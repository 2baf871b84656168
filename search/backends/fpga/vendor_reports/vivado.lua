-- Vivado's utilization reports, which v++ leaves after linking: kernel_util, slr_util, full_util.
local parsing = require("search.backends.fpga.vendor_reports.parsing")
local tables = require("support.tables")

local KERNEL_COLUMNS =
  { logic = "LUT$", registers = "REG", ram_blocks = "BRAM", uram = "URAM", dsp = "DSP" }

--- The names of a resource's row, by family. Before placement they end with a star.
local SITES = {
  logic = { "CLB LUTs%*?", "Slice LUTs%*?" },
  registers = { "CLB Registers", "Slice Registers", "Registers" },
  ram_blocks = { "Block RAM Tile" },
  uram = { "URAM" },
  dsp = { "DSPs", "DSP Slices" },
}

local SLR_SECTION = "SLR CLB Logic and Dedicated Block Utilization"

--- Where the section's text starts; its line in the table of contents does not count.
---@param text string
---@param title string A pattern.
---@return integer?
local function section(text, title)
  return text:match("\n[%d.]+ " .. title .. "\n%-%-%-+()")
end

--- The table of contents says what a whole report has.
---@param text string
local function require_last_section(text)
  local contents = parsing.need(text:match("\nTable of Contents\n%-+(\n.-)\n\n"), "the body")
  local last = contents:match(".*\n[%d.]+ ([^\n]*)") or ""
  local what = ("the section '%s'"):format(last)
  parsing.grid(text, section(text, (last:gsub("%p", "%%%0"))), what)
end

---@param text string
---@param figures table
---@return SynthesisReport
local function completed(text, figures)
  require_last_section(text)
  local state = parsing.field(text, "Design State") or "unknown"
  local is_routed = state:lower():find("routed") or state:lower():find("postroute")
  local warning = ("the design's state is '%s'; prefer the report that ends in _routed"):format(
    state
  )
  return tables.merge({
    stage = is_routed and "final" or "estimate",
    scope = "device",
    logic_unit = "LUT",
    ram_unit = "BRAM36",
    tool = (parsing.field(text, "Tool Version")),
    warnings = { not is_routed and warning or nil },
  }, figures)
end

--- A kernel's row is the sum of the rows of its compute units, which follow it.
---@param rows ReportRow[] Those after the totals.
---@param header string[]
---@return Usage[]
local function compute_units(rows, header)
  local units, left = {}, 0
  for _, row in ipairs(rows) do
    local usage = tables.merge(parsing.figures(header, row, KERNEL_COLUMNS), { name = row[1] })
    if left > 0 then
      units[#units + 1], left = usage, left - (usage.logic or 0)
    else
      left = usage.logic or 0
    end
  end
  return units
end

---@param text string
---@return SynthesisReport
local function read_kernel_util(text)
  local rows = parsing.grid(text, section(text, "System Utilization"), "the table")
  local function figures(name)
    local row = parsing.need(parsing.row(rows, name), ("the row '%s'"):format(name))
    return parsing.figures(rows[1], row, KERNEL_COLUMNS)
  end
  local totals_end = tables.index(rows, parsing.row(rows, "Unused Resources")) or #rows
  local report = tables.merge(figures("Used Resources"), {
    scope = "kernels",
    available = figures("User Budget"),
    kernels = compute_units(table.move(rows, totals_end + 1, #rows, 1, {}), rows[1]),
  })
  parsing.need(report.kernels[1] or report.logic == 0, "the first compute unit")
  return completed(text, report)
end

--- One column's figure of each resource.
---@param rows ReportRow[]
---@param column? integer
---@return Usage
local function site_figures(rows, column)
  local usage = {}
  for name, patterns in pairs(SITES) do
    local row = parsing.row(rows, table.unpack(patterns))
    usage[name] = row and column and parsing.cell(rows[1], row, column)
  end
  return usage
end

---@param text string
---@return Usage[]
local function read_slrs(text)
  local rows = parsing.grid(text, section(text, SLR_SECTION), "the table of the SLRs")
  return tables.map(rows[1], function(title)
    local usage = title:find("^SLR%d+$") and site_figures(rows, tables.index(rows[1], title))
    return usage and tables.merge(usage, { name = title }) or nil
  end)
end

--- The whole device's tables come first; those of the SLRs repeat their rows' names.
---@param text string
---@return SynthesisReport
local function read_full_util(text)
  local used, available = {}, {}
  for from in text:gmatch("()\n%+%-[-+]*%+\n| ?Site Type ?| ?Used ?|") do
    local rows = parsing.grid(text, from --[[@as integer]], "a table")
    used = tables.merge(site_figures(rows, 2), used)
    available = tables.merge(site_figures(rows, tables.index(rows[1], "Available")), available)
  end
  parsing.need(used.logic, "the row 'CLB LUTs'")
  local slrs = section(text, SLR_SECTION) and read_slrs(text) or nil
  return completed(text, tables.merge(used, { available = available, slrs = slrs }))
end

--- An FPGA of one die has no SLRs, and gets the tables of the whole device instead.
---@param text string
---@return SynthesisReport
local function read_slr_util(text)
  if not text:find("\n[%d.]+ SLR ") then
    return read_full_util(text)
  end
  local report = { slrs = read_slrs(text) }
  for _, slr in ipairs(report.slrs) do
    for name in pairs(SITES) do
      report[name] = slr[name] and (report[name] or 0) + slr[name]
    end
  end
  return completed(text, report)
end

---@type ReportFormat[]
return {
  {
    dialect = "xilinx-kernel-util",
    title = "Xilinx's kernel utilization report",
    marks = { "\nAccelerator Utilization Design Information", ": report_accelerator_utilization" },
    read = read_kernel_util,
  },
  {
    dialect = "xilinx-slr-util",
    title = "Xilinx's SLR utilization report",
    marks = { "\n1%. SLR Connectivity\n", "\n| ?Command ?: report_utilization %-slr " },
    read = read_slr_util,
  },
  {
    dialect = "xilinx-full-util",
    title = "Xilinx's utilization report",
    marks = { "\nUtilization Design Information", "\n| ?Command ?: report_utilization" },
    read = read_full_util,
  },
}
