-- The rows of FPGA designs as people read them. A figure always says where it comes from.
local tables = require("support.tables")
local text = require("support.text")

local fpga = {}

---@param row Row
---@return string
function fpga.figure(row)
  local figure = text.figure(row.value) .. " " .. row.unit
  if row.basis == "predicted" then
    local format = "%s (predicted%s, at the %s clock of %.5g MHz)"
    local bound = row.upper_bound and " as an upper bound" or ""
    return format:format(figure, bound, row.achieved_mhz and "achieved" or "assumed", row.fmax_mhz)
  elseif not row.on_fpga then
    return ("%s (NOT an FPGA's figure: measured on %s)"):format(figure, row.device)
  elseif row.runs == 1 then
    return figure .. " (provisional: not timed again)"
  end
  local least, most = text.figure(row.spread[1]), text.figure(row.spread[2])
  return ("%s (median of %d, %s to %s)"):format(figure, row.runs, least, most)
end

---@param row Row
---@return string
function fpga.place(row)
  local count = row.nodes > 1 and row.nodes .. " x " or ""
  if row.basis == "predicted" then
    return ("a model of %sthe %s"):format(count, row.board)
  end
  return row.on_fpga and ("%sthe %s (%s)"):format(count, row.board, row.device)
    or row.device .. ", which is no FPGA"
end

--- Such as "310564 ALM, 8321 M20K, 3318 DSP (final, with the shell)".
---@param resources? table
---@return string
function fpga.resources(resources)
  if not resources then
    return "not reported"
  end
  local units = { logic = resources.logic_unit, ram_blocks = resources.ram_unit, dsp = "DSP" }
  local parts = tables.map({ "logic", "ram_blocks", "dsp" }, function(name)
    local count = resources[name]
    return type(count) == "number" and ("%.10g %s"):format(count, units[name]) or nil
  end)
  local shell = resources.scope == "device" and "with" or "without"
  return ("%s (%s, %s the shell)"):format(table.concat(parts, ", "), resources.stage, shell)
end

---@param row Row
---@return string?
local function model_of(row)
  local model = row.prediction
  local format = "%s %s predicted for the %s at %.5g MHz%s"
  local bound = model and model.upper_bound and ", an upper bound" or ""
  return model
    and format:format(text.figure(model.value), row.unit, row.board, model.fmax_mhz, bound)
end

--- What stands behind a benchmark's first row, as { label, text }.
---@param row Row
---@return string[][]
function fpga.facts(row)
  local built = row.build_host and ", on " .. row.build_host or ""
  local check = row.check and "the source verifies on %s, with n = %d; that says nothing of speed"
  return tables.filter({
    { "design", tables.describe(row.config) },
    { "board", row.board },
    { "clock", row.achieved_mhz and ("%.5g MHz, achieved"):format(row.achieved_mhz) },
    { "resources", fpga.resources(row.resources) },
    { "model", model_of(row) },
    { "checked", check and check:format(row.check.device, row.check.n) },
    { "bitstream", row.bitstream },
    { "built by", row.compiler and row.compiler .. built },
    { "run by", row.driver and ("%s, on %s"):format(row.driver, row.host) },
    { "project", row.project },
    { "departures", row.departures and row.departures[1] and table.concat(row.departures, "; ") },
  }, function(fact)
    return fact[2]
  end)
end

--- For a summary: the figure, then those facts.
---@param row Row
---@return string[][]
function fpga.lines(row)
  local lines = tables.map(fpga.facts(row), function(fact)
    return { "  " .. fact[1], fact[2] }
  end)
  return tables.join({ { row.benchmark, fpga.figure(row) .. ", " .. row.metric } }, lines)
end

return fpga
