-- What the models say of one FPGA design on its board.
local boards = require("search.backends.fpga.boards")
local fit = require("search.backends.fpga.fit")
local fpga_project = require("search.backends.fpga.project")
local json = require("support.json")
local tables = require("support.tables")

local prediction = {}

--- What reports have shown of the models.
---@class Corrections
---@field logic? number a factor on every unit, as are the next two
---@field ram_blocks? number
---@field dsp? number
---@field fmax_mhz? number in place of the board's default

---@alias Corrector fun(config: Config): Corrections

---@class FpgaPrediction
---@field config Config without fmax
---@field value number in the design's unit
---@field gbs? number the same in GB/s, where the design has both units
---@field fmax_mhz number
---@field resources table with the keys and units of a synthesis report
---@field fullness table<string, number> shares of the board; of the fullest SLR, with the shell
---@field limiting string the resource that keeps the design from growing
---@field bound_by string what sets its rate
---@field upper_bound? boolean
---@field placement integer[] the SLR of each compute unit, from 0
---@field misfit? string why it does not fit

--- On Xilinx a design also needs ports, and its units have homes beside their first banks.
---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@param factors Corrections
---@return Fit
function prediction.fit(design, config, target, factors)
  local needs = tables.merge(design.model.resources(config, target), { ports = 0 })
  needs.units = tables.map(needs.units, function(unit)
    local corrected = {}
    for _, name in ipairs(boards.RESOURCES) do
      corrected[name] = unit[name] * (factors[name] or 1)
    end
    return corrected
  end)
  local board = target.board
  local slrs, homes = board.banks[config.bank_type].slrs, {}
  local linked = board.vendor == "xilinx" and fpga_project.units(design, config, target) or {}
  for index, unit in ipairs(linked) do
    needs.ports, homes[index] = needs.ports + #unit.ports, slrs and slrs[unit.banks[1] + 1]
  end
  return fit.judge(board, config, needs, slrs and homes)
end

--- To four digits, so that a larger design does not win by less than any model could tell.
---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@param mhz number
---@return FpgaRate
function prediction.rate(design, config, target, mhz)
  local rate = design.model.rate(config, target, mhz)
  return tables.merge(rate, { value = tonumber(("%.3e"):format(rate.value)) })
end

--- Intel's reports count the shell, and the per-kernel reports of Xilinx do not.
---@param board Board
---@param config Config
---@param used Amounts
---@return table
local function as_reported(board, config, used)
  local with_shell = board.vendor == "intel"
  ---@type table<string, any>
  local resources = {
    stage = "estimate",
    scope = with_shell and "device" or "kernels",
    logic_unit = board.logic_unit,
    ram_unit = board.ram_unit,
    registers = json.null,
  }
  for _, name in ipairs(boards.RESOURCES) do
    local shell = with_shell and boards.package(board, config).occupied[name] or 0
    resources[name] = math.ceil(used[name] + shell)
  end
  return resources
end

--- The link, if it sets the rate. Else the fullest of what one more replica would exceed. Where
--- that would fit: the banks, if all are busy and it would gain nothing, or else the fullest.
---@param design FpgaDesign
---@param known FpgaPrediction
---@param target FpgaTarget
---@param factors Corrections
---@return string
local function limiting_of(design, known, target, factors)
  if known.bound_by == known.config.link then
    return known.bound_by
  end
  local grown = tables.merge(known.config, { replications = known.config.replications + 1 })
  local judged = prediction.fit(design, grown, target, factors)
  local exceeded = tables.field(judged.excesses, "resource")
  local gains = prediction.rate(design, grown, target, known.fmax_mhz).value > known.value
  if
    not exceeded[1]
    and known.fullness.banks >= 1
    and (known.bound_by == "memory" or not gains)
  then
    return "banks"
  end
  return tables.ranked(exceeded[1] and exceeded or boards.RESOURCES, function(name)
    return judged.fullness[name] or 1
  end)[1]
end

--- Whether or not it fits.
---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@param fmax? number MHz; the board's default, unless given
---@param corrector? Corrector
---@return FpgaPrediction
function prediction.of(design, config, target, fmax, corrector)
  local factors = corrector and corrector(config) or {}
  local mhz = fmax or factors.fmax_mhz or target.board.fmax
  local judged = prediction.fit(design, config, target, factors)
  local rate = prediction.rate(design, config, target, mhz)
  local known = {
    config = config,
    value = rate.value,
    gbs = design.operation_bytes and rate.value * design.operation_bytes(config),
    fmax_mhz = mhz,
    resources = as_reported(target.board, config, judged.used),
    fullness = judged.fullness,
    bound_by = rate.limit,
    upper_bound = rate.upper_bound or nil,
    placement = judged.placement,
    misfit = judged.excesses[1] and table.concat(tables.field(judged.excesses, "message"), "; "),
  }
  known.limiting = limiting_of(design, known, target, factors)
  return known
end

return prediction
