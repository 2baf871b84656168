-- The rows of FPGA designs as people read them. A figure always says where it comes from.
local tables = require("support.tables")
local text = require("support.text")

local fpga = {}

fpga.RESOURCES = { "logic", "ram_blocks", "dsp" }

---@param row Row
---@return string? basis nil for a run on an FPGA, which is a measurement like any other
function fpga.basis(row)
  if row.basis == "predicted" then
    local format = "predicted%s, at the %s clock of %.5g MHz"
    local bound = row.upper_bound and " as an upper bound" or ""
    return format:format(bound, row.achieved_mhz and "achieved" or "assumed", row.fmax_mhz)
  end
  return not row.on_fpga and "NOT an FPGA's figure: measured on " .. row.device
    or row.runs == 1 and "provisional: not timed again"
    or nil
end

--- Such as "the 520n" and "4 x the 520n".
---@param row Row
---@param count integer
---@return string
local function cards(row, count)
  return (count > 1 and count .. " x the " or "the ") .. row.board
end

---@param row Row
---@return string
function fpga.place(row)
  return row.basis == "predicted" and "a model of " .. cards(row, row.nodes)
    or row.on_fpga and ("%s (%s)"):format(cards(row, row.nodes), row.device)
    or row.device .. ", which is no FPGA"
end

--- What a resource is counted in, such as "ALM".
---@param resources table
---@param name string
---@return string
function fpga.unit(resources, name)
  local units = { logic = resources.logic_unit, ram_blocks = resources.ram_unit, dsp = "DSP" }
  return units[name] or name
end

--- Such as "310564 ALM (33%), 8321 M20K (71%), 3318 DSP (58%); final, with the shell".
---@param resources? table
---@return string
function fpga.resources(resources)
  if not resources then
    return "not reported"
  end
  local parts = tables.map(fpga.RESOURCES, function(name)
    local count, share = resources[name], (resources.shares or {})[name]
    local percent = share and (" (%.0f%%)"):format(100 * share) or ""
    return type(count) == "number"
        and ("%.10g %s%s"):format(count, fpga.unit(resources, name), percent)
      or nil
  end)
  local shell = resources.scope == "device" and "with" or "without"
  return ("%s; %s, %s the shell"):format(table.concat(parts, ", "), resources.stage, shell)
end

---@param row Row
---@return string?
local function model_of(row)
  local model = row.prediction
  if not model then
    return nil
  end
  local format = "%s %s predicted for %s at %.5g MHz%s"
  local target = cards(row, model.nodes or row.nodes)
  local bound = model.upper_bound and ", an upper bound" or ""
  return format:format(text.figure(model.value), row.unit, target, model.fmax_mhz, bound)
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

return fpga
