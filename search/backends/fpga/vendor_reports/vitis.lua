-- The reports of Xilinx's v++ itself: its estimates, and the description of a finished xclbin.
local parsing = require("search.backends.fpga.vendor_reports.parsing")
local tables = require("support.tables")
local words_of = require("support.text").words

local COLUMNS = { logic = "LUT", registers = "FF", ram_blocks = "BRAM", uram = "URAM", dsp = "DSP" }

--- The rows of one of system_estimate's tables, which the next title or a rule ends. Each starts
--- with compute unit, kernel and module.
---@param text string
---@param title string
---@return ReportRow[] rows
---@return string[] header
local function listed(text, title)
  local titles, from = text:match("\n" .. title .. "[^\n]*\n([^\n]*)\n%-[- ]*()\n")
  local rule = parsing.need(from and text:find("\n%-", from), ("the table '%s'"):format(title))
  local stop = math.min(rule, text:find("\n%a+ Information", from) or rule)
  local header = words_of((titles:gsub(" Unit", ""):gsub(" Name", ""):gsub(" Frequency", "")))
  local rows = {}
  for offset, line in text:sub(from, stop):gmatch("()([^\n]+)") do
    local row = tables.merge(words_of(line), { at = from + offset - 1 })
    parsing.need_cells(header, row)
    rows[#rows + 1] = row
  end
  return rows, header
end

--- Without a compute unit's own row, a table would give one of its modules' figures, or none.
---@param rows ReportRow[]
---@param title string Of their table.
---@param mentions ReportRow[] The rows of all tables.
local function need_own_rows(rows, title, mentions)
  local has_own = {}
  for _, row in ipairs(rows) do
    if has_own[row[1]] and row[2] == row[3] then
      parsing.refuse_at(row.at, "'%s' has a second row for the kernel of %.60s", title, row[1])
    end
    has_own[row[1]] = has_own[row[1]] or row[2] == row[3]
  end
  for _, row in ipairs(mentions) do
    if not has_own[row[1]] then
      parsing.refuse_at(row.at, "%.60s appears, but '%s' has no row for its kernel", row[1], title)
    end
  end
end

--- A module with no delay has the frequency "inf", which cannot be the lowest.
---@param rows ReportRow[]
---@param header string[]
---@return number?
local function lowest_estimate(rows, header)
  local column = parsing.need(tables.index(header, "Estimated"), "'Estimated Frequency'")
  local clocks = tables.map(rows, function(row)
    if row[column] == "inf" and row[2] ~= row[3] then
      return nil
    end
    return parsing.clock(parsing.need_number(row[column], row.at, "the estimated frequency"))
      or parsing.refuse_at(row.at, "the estimated frequency is 0")
  end)
  table.sort(clocks)
  return clocks[1]
end

--- A kernel's own row includes those of its modules.
---@param text string
---@return SynthesisReport
local function read_system_estimate(text)
  local timings, timing_header = listed(text, "Timing Information")
  local rows, header = listed(text, "Area Information")
  need_own_rows(timings, "Timing Information", tables.join(timings, rows))
  need_own_rows(rows, "Area Information", tables.join(rows, timings))
  local report = {
    stage = "estimate",
    scope = "kernels",
    fmax_mhz = lowest_estimate(timings, timing_header),
    target_mhz = parsing.clock((parsing.field(text, "Target Clock"))),
    logic_unit = "LUT",
    ram_unit = "BRAM18",
    tool = (parsing.field(text, "Version")),
    kernels = {},
    warnings = { "the compile step's copy of this report lists one compute unit; the link's, all" },
  }
  for _, row in ipairs(rows) do
    if row[2] == row[3] then
      local unit = parsing.figures(header, row, COLUMNS)
      for name, count in pairs(unit) do
        report[name] = (report[name] or 0) + count
      end
      table.insert(report.kernels, tables.merge(unit, { name = row[1] }))
    end
  end
  parsing.need(report.kernels[1], "the area of a kernel")
  -- 2019.2 counts DSPs, and 2020.2 prints 0 for any design.
  if report.dsp == 0 and tonumber((report.tool or ""):match("20%d%d") or 2020) >= 2020 then
    report.dsp, report.dsp_printed = nil, 0
    for _, unit in ipairs(report.kernels) do
      unit.dsp = nil
    end
  end
  return report
end

--- The clock is worked out from the period, such as "2.433 ns". A design without one has none.
---@param timing ReportRow[]
---@return number? mhz To two decimals.
local function estimated_frequency(timing)
  local column = tables.index(timing[1], "Estimated")
  local period = column and parsing.clock(parsing.cell(timing[1], timing[2], column))
  return period and math.floor(1e5 / period + 0.5) / 100
end

--- HLS prints a dash for a resource that is not used.
---@param header string[]
---@param row ReportRow
---@return table<string, number>
local function hls_figures(header, row)
  local cells = tables.map(row, function(cell)
    return cell == "-" and "0" or cell
  end)
  return parsing.figures(header, tables.merge(cells, { at = row.at }), COLUMNS)
end

---@param text string
---@return SynthesisReport
local function read_csynth(text)
  local timing = parsing.grid(text, text:find("\n%+ Timing"), "the table 'Timing'")
  local from = text:find("\n== Utilization Estimates")
  local rows = parsing.grid(text, from, "the table 'Utilization Estimates'")
  local total = parsing.need(parsing.row(rows, "Total"), "the row 'Total'")
  local available = parsing.need(parsing.row(rows, "Available"), "the row 'Available'")
  parsing.grid(text, text:find("\n== Interface"), "the table 'Interface'")
  local version = parsing.field(text, "Version")
  return tables.merge(hls_figures(rows[1], total), {
    stage = "estimate",
    scope = "one-kernel",
    name = text:match("HLS Report for '([^'\n]*)'"),
    fmax_mhz = estimated_frequency(timing),
    logic_unit = "LUT",
    ram_unit = "BRAM18",
    available = hls_figures(rows[1], available),
    tool = version and text:match("(%a+ HLS) Report") .. " " .. version,
  })
end

--- Vitis HLS's csynth.rpt. Its first module is the top one, and includes the others.
---@param text string
---@return SynthesisReport
local function read_csynth_summary(text)
  local from = text:find("\n%+ Performance & Resource Estimates")
  local rows = parsing.grid(text, from, "the table 'Performance & Resource Estimates'")
  local header = tables.find(rows, function(row)
    return tables.index(row, "LUT")
  end)
  local top = parsing.need(parsing.row(rows, "%+ .*"), "the row of the top module")
  local name = text:match("Summary Report of '([^'\n]*)'")
  if top[1]:match("^%+ ([^ *]*)") ~= name then
    parsing.refuse_at(top.at, "the first module is not the top one")
  end
  local version = parsing.field(text, "Version")
  return tables.merge(hls_figures(parsing.need(header, "the column 'LUT'"), top), {
    stage = "estimate",
    scope = "one-kernel",
    name = name,
    logic_unit = "LUT",
    ram_unit = "BRAM18",
    tool = version and "Vitis HLS " .. version,
    warnings = { ("the summary gives no clock; %s_csynth.rpt has an estimate"):format(name) },
  })
end

--- KERNEL_CLK, despite its name, is a second clock that these kernels do not use.
---@param text string
---@return number? mhz
local function achieved_clock(text)
  local from, label = text:match("\nName: DATA_CLK()\n"), "Frequency"
  if not from then
    from, label = text:match("\nName: [%w_]*kernel_00()\n"), "Achieved Freq"
  end
  if not from then
    return nil
  end
  local paragraph = text:sub(1, text:find("\n\n", from, true) or #text)
  local value, at = paragraph:match("\n" .. label .. ": ?([^\n]*)()", from)
  if not value and label == "Achieved Freq" then
    return nil -- A fixed clock has none.
  end
  return parsing.clock(parsing.need_number(value, at or from, "the kernels' clock"))
end

---@param text string
---@return SynthesisReport
local function read_xclbin_info(text)
  parsing.need(text:find("\nUser Added Key Value Pairs\n.-\n===="), "the last section")
  local content = parsing.field(text, "Content") or ""
  local is_emulation = content:find("Emulation")
  return {
    stage = is_emulation and "estimate" or "final",
    fmax_mhz = not is_emulation and achieved_clock(text) or nil,
    tool = (parsing.field(text, "Generated by")),
    warnings = {
      is_emulation and "this binary is for emulation, so no clock was achieved"
        or "the kernels' clock is DATA_CLK, not KERNEL_CLK or the memory's; v++ lowers it from "
          .. "the request when timing fails",
    },
  }
end

---@type ReportFormat[]
return {
  {
    dialect = "xilinx-xclbin-info",
    title = "Xilinx's xclbin.info",
    marks = { "\nxclbin Information\n", "^[=\n]*XRT Build Version:" },
    read = read_xclbin_info,
  },
  {
    dialect = "xilinx-system-estimate",
    title = "Xilinx's system estimate",
    marks = { "\nTotal number of kernels:", "^[=\n]*Version: v%+%+ ", "^[=\n]*Version: xocc " },
    read = read_system_estimate,
  },
  {
    dialect = "xilinx-csynth",
    title = "Xilinx's HLS report",
    marks = { "\n== %a+ HLS Report for" },
    read = read_csynth,
  },
  {
    dialect = "xilinx-csynth-summary",
    title = "Xilinx's HLS summary",
    marks = { "\n== Synthesis Summary Report of" },
    read = read_csynth_summary,
  },
}
