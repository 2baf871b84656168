-- The FPGA's part of `inspect`: it explains a synthesis report, and warns of its traps.
local blocks = require("results.blocks")
local failure = require("support.failure")
local json = require("support.json")
local synthesis_report = require("search.backends.fpga.vendor_reports.reader")
local tables = require("support.tables")
local text = require("support.text")

--- The document always has these keys, if only as null.
local KEYS = { "scope", "fmax_mhz", "logic_unit", "ram_unit", "tool" }

local SCOPES = {
  device = "the whole device, with the shell",
  kernels = "all compute units, without the shell",
  ["one-kernel"] = "one compute unit, without the shell",
}

---@param report SynthesisReport
---@param name string
---@return number
local function sum_of_kernels(report, name)
  local sum = 0
  for _, kernel in ipairs(report.kernels or {}) do
    sum = sum + (kernel[name] or 0)
  end
  return sum
end

--- Whether any resource is beyond what the report says there is.
---@param report SynthesisReport
---@return boolean
local function is_overfull(report)
  return tables.filter(synthesis_report.RESOURCES, function(name)
    local most = (report.available or {})[name]
    return most and (report[name] or 0) > most or ((report.percent or {})[name] or 0) > 100
  end)[1] ~= nil
end

--- The traps in reading this report. Each entry is a condition and its warning.
---@param report SynthesisReport
---@return string[]
local function traps_of(report)
  local is_estimate = report.stage == "estimate"
  local traps = {
    { is_estimate, "these are estimates from before routing, and can be far out either way" },
    {
      is_estimate and report.fmax_mhz,
      "the estimated frequency is no result: it is about the target / 0.73, and the xclbin.info "
        .. "has the clock that was achieved",
    },
    {
      is_estimate and is_overfull(report),
      "the estimate is more than the device has; such designs have still fitted",
    },
    {
      is_estimate and report.dialect:find("^intel"),
      "Intel's estimates include all that is reserved for the shell; a final report counts less",
    },
    {
      report.logic_unit == "ALUT",
      "logic is in ALUTs; a final report counts ALMs, of two ALUTs each",
    },
    {
      report.ram_unit == "BRAM18",
      "RAM is in blocks of 18 Kb; a routed report counts blocks of 36 Kb, so half as many",
    },
    {
      report.dsp_printed,
      "this v++ prints 0 DSPs whatever the design uses; the kernel's *_csynth.rpt has the count",
    },
    {
      report.dialect == "xilinx-kernel-util",
      "the shell is left out, and percentages are of the user's budget, not of the device",
    },
    {
      report.dsp and sum_of_kernels(report, "dsp") >= report.dsp + 1,
      "the kernels add up to more DSPs than the total, which is the figure to use",
    },
    {
      report.timing_limit_mhz and not report.fmax_mhz,
      "only the timing limit is given; acl_quartus_report.txt has the clock, "
        .. "which is just below it",
    },
  }
  return tables.map(traps, function(trap)
    return trap[1] and trap[2] or nil
  end)
end

---@param report SynthesisReport
---@return table document
local function document_of(report)
  local document = tables.merge(report, { kind = "synthesis-report" })
  document.title = nil
  for _, key in ipairs(tables.join(KEYS, synthesis_report.RESOURCES)) do
    document[key] = document[key] or json.null
  end
  document.available = next(report.available or {}) and report.available or nil
  document.warnings = tables.join(traps_of(report), report.warnings)
  return document
end

---@param report SynthesisReport
---@return string
local function clock_of(report)
  local parts = {
    not report.fmax_mhz and "not given" or ("%.5g MHz, %s"):format(
      report.fmax_mhz,
      report.stage == "final" and "achieved" or "estimated"
    ),
  }
  parts[#parts + 1] = report.target_mhz and ("%.5g MHz was asked for"):format(report.target_mhz)
  parts[#parts + 1] = report.timing_limit_mhz
    and ("the timing limit is %.5g MHz"):format(report.timing_limit_mhz)
  return table.concat(parts, "; ")
end

---@param report SynthesisReport
---@param name string
---@param unit? string
---@return string
local function amount_of(report, name, unit)
  local count, most = report[name], (report.available or {})[name]
  if not count then
    local percent = (report.percent or {})[name]
    return percent and percent .. "%" or "not given"
  end
  local share = most and most > 0 and (" of %.10g (%.0f%%)"):format(most, 100 * count / most)
  return ("%.10g%s%s"):format(count, unit and " " .. unit or "", share or "")
end

--- A table of the kernels or of the SLRs.
---@param parts Usage[]
---@return Block[]
local function part_table(parts)
  local rows = tables.map(parts, function(part)
    local amounts = tables.map(synthesis_report.RESOURCES, function(name)
      return part[name] and ("%.10g"):format(part[name]) or "-"
    end)
    return tables.join({ part.name }, amounts)
  end)
  local columns = tables.map({ "logic", "registers", "RAM", "DSP" }, blocks.numeric)
  return { rows[1] and blocks.table(tables.join({ "" }, columns), rows) }
end

---@param report SynthesisReport
---@return Block[][]
local function groups_of(report)
  local facts = blocks.facts({
    { "stage", report.stage == "final" and "final, after place and route" or "an estimate" },
    { "tool", report.tool },
    { "scope", SCOPES[report.scope] },
    { "clock", clock_of(report) },
    { "logic", amount_of(report, "logic", report.logic_unit) },
    { "registers", amount_of(report, "registers") },
    { "RAM", amount_of(report, "ram_blocks", report.ram_unit) },
    { "DSP", amount_of(report, "dsp") },
  })
  local title = report.title:gsub("^%l", string.upper)
  return { blocks.section(title, { facts }), part_table(report.kernels or report.slrs or {}) }
end

---@type Inspector
return {
  kinds = { "an FPGA synthesis report" },
  options = {},

  explain = function(content, args)
    local report, damage = synthesis_report.parse(content)
    if damage and not report then
      failure.usage("%s %s", args.file, text.printable(damage))
    end
    return report
      and {
        kind = "a synthesis report",
        document = document_of(report),
        groups = groups_of(report),
      }
  end,

  refuse = function()
    return "a synthesis report of aoc or v++ in a known format"
  end,
}
