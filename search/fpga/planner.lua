-- Searches an FPGA design's configurations by its models, and makes rows of the predictions.
local Space = require("search.engine.space")
local boards = require("search.fpga.boards")
local failure = require("support.failure")
local fit = require("search.fpga.fit")
local fpga_project = require("generator.fpga_project")
local json = require("support.json")
local tables = require("support.tables")

local planner = {}

--- What reports have shown of the models.
---@class Corrections
---@field logic? number a factor on every unit, as are the next two
---@field ram_blocks? number
---@field dsp? number
---@field rate? number a factor
---@field fmax_mhz? number in place of the board's default

---@alias Corrector Corrections|fun(config: Config): Corrections

---@class Prediction
---@field config Config without fmax
---@field value number in the design's unit
---@field fmax_mhz number
---@field resources table with the keys and units of a synthesis report
---@field kernel_resources Amounts without the shell
---@field fullness table<string, number> by resource, the share of its limit
---@field limiting string the resource that keeps the design from growing
---@field bound_by string what sets its rate
---@field upper_bound? boolean
---@field placement integer[] the SLR of each compute unit, from 0
---@field misfit? string why it does not fit

local LISTED, SLOWEST_MHZ, FASTEST_MHZ = 5, 10, 2000

--- The clocks of --set fmax=, in MHz.
---@param pins Pins
---@return number[] none, unless it is set
function planner.clocks(pins)
  return tables.map(pins.fmax or {}, function(word)
    local mhz = tonumber(word:lower():match("^([%d.]+)%s*mhz$") or word:match("^[%d.]+$") or "")
    if not (mhz and mhz >= SLOWEST_MHZ and mhz <= FASTEST_MHZ) then
      local format = 'fmax must be a clock from %d to %d MHz, not "%s"'
      failure.usage(format, SLOWEST_MHZ, FASTEST_MHZ, word)
    end
    return mhz
  end)
end

---@param corrections? Corrector
---@param config Config
---@return Corrections
local function corrections_for(corrections, config)
  return type(corrections) == "function" and corrections(config) or corrections --[[@as any]] or {}
end

---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@param factors Corrections
---@return Needs
local function needs_of(design, config, target, factors)
  local needs = design.model.resources(config, target)
  local units = tables.map(needs.units, function(unit)
    local corrected = {}
    for _, name in ipairs(boards.RESOURCES) do
      corrected[name] = unit[name] * (factors[name] or 1)
    end
    return corrected
  end)
  return tables.merge(needs, { units = units })
end

--- Designs that only rounding tells apart are equal.
---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@param fmax? number
---@param factors Corrections
---@return number value
---@return table rate the model's, with the clock
local function rate_of(design, config, target, fmax, factors)
  local mhz = fmax or factors.fmax_mhz or target.board.fmax
  local rate = tables.merge(design.model.rate(config, target, mhz), { mhz = mhz })
  return tonumber(("%.9g"):format(rate.value * (factors.rate or 1))) + 0.0, rate
end

--- Intel's reports count the shell, and the per-kernel reports of Xilinx do not.
---@param board Board
---@param config Config
---@param used Amounts
---@return table
local function as_reported(board, config, used)
  local with_shell = board.vendor == "intel"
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

--- The SLR of each compute unit's first bank, where the board says.
---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@return table<integer, integer>?
local function homes_of(design, config, target)
  local slrs, homes = target.board.banks[fit.bank_type(target.board, config)].slrs, {}
  for index, unit in ipairs(slrs and fpga_project.units(design, config, target) or {}) do
    homes[index] = unit.banks[1] and slrs[unit.banks[1] + 1]
  end
  return slrs and homes
end

--- Banks, if one more replica would find none; else what is nearest to its cap.
---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@param judged Fit
---@return string
local function limiting_of(design, config, target, judged)
  local banks = target.board.banks[fit.bank_type(target.board, config)]
  local grown = tables.merge(config, { replications = (config.replications or 0) + 1 })
  if design.model.resources(grown, target).banks > banks.count then
    return "banks"
  end
  return tables.ranked(boards.RESOURCES, function(name)
    return judged.fullness[name]
  end)[1]
end

--- Of one configuration, whether or not it fits.
---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@param fmax? number MHz; the board's default, unless given
---@param corrections? Corrector
---@return Prediction
function planner.predict(design, config, target, fmax, corrections)
  local board, factors = target.board, corrections_for(corrections, config)
  local needs = needs_of(design, config, target, factors)
  local judged = fit.judge(board, config, needs, homes_of(design, config, target))
  local value, rate = rate_of(design, config, target, fmax, factors)
  return {
    config = config,
    value = value,
    fmax_mhz = rate.mhz,
    resources = as_reported(board, config, judged.used),
    kernel_resources = judged.used,
    fullness = judged.fullness,
    limiting = limiting_of(design, config, target, judged),
    bound_by = rate.limit,
    upper_bound = rate.upper_bound or nil,
    placement = judged.placement,
    misfit = judged.excesses[1] and table.concat(judged.excesses, "; "),
  }
end

--- A size or type changes the problem, so neither is searched: there is one space for each size,
--- the default first.
---@param design FpgaDesign
---@param target FpgaTarget
---@param pins Pins
---@return Space[]
local function spaces_of(design, target, pins)
  local parameters = design.parameters(target)
  local declaration = tables.merge(design, { parameters = parameters })
  local stated, sizes = tables.merge(pins), { pins.n or {} }
  for _, parameter in ipairs(parameters) do
    if parameter[1] == "type" then
      stated.type = pins.type or { parameter[2][1] }
    elseif parameter[1] == "n" and not pins.n then
      sizes = tables.map(parameter[2], function(n)
        return { tostring(n) }
      end)
    end
  end
  local first_refusal
  local spaces = tables.map(sizes, function(n)
    local sized = tables.merge(stated, { n = n })
    local possible, space = pcall(Space.new, declaration, target, sized)
    if not possible and not failure.is(space) then
      error(space, 0)
    end
    first_refusal = first_refusal or not possible and space
    return possible and space or nil
  end)
  return spaces[1] and spaces or error(first_refusal, 0)
end

---@class Candidate
---@field config Config
---@field value number 0 if it does not fit
---@field cost number its shares of the fabric, added up; else how far it is over its limits
---@field key string

--- Fastest first, and cheapest first among equals. Those that do not fit come last, nearest first.
---@param design FpgaDesign
---@param space Space
---@param fmax? number
---@param corrections? Corrector
---@return Candidate[]
local function rank(design, space, fmax, corrections)
  local target, candidates = space.context, {}
  for config in space:each() do
    local factors = corrections_for(corrections, config)
    local judged = fit.judge(target.board, config, needs_of(design, config, target, factors))
    local fits, cost = not judged.excesses[1], 0
    for _, name in ipairs(tables.keys(judged.fullness)) do
      local share = judged.used[name] and judged.used[name] / target.board[name] or 0
      cost = cost + (fits and share or math.max(judged.fullness[name] - 1, 0))
    end
    local value = fits and rate_of(design, config, target, fmax, factors) or 0
    candidates[#candidates + 1] = { config = config, value = value, cost = cost, key = Space.key(config) }
  end
  table.sort(candidates, function(a, b)
    if a.value ~= b.value then
      return a.value > b.value
    end
    return a.cost < b.cost or a.cost == b.cost and a.key < b.key
  end)
  return tables.distinct(candidates, function(candidate)
    return candidate.key
  end)
end

--- The best that fit, best first. If none does, that is a usage failure which says by how much.
---@param design FpgaDesign
---@param target FpgaTarget
---@param pins Pins with the clock as the first value of fmax
---@param options? {count: integer?, corrections: Corrector?}
---@return Prediction[]
function planner.best(design, target, pins, options)
  options = options or {}
  local fmax, nearest = planner.clocks(pins)[1], nil
  local function predict(candidate)
    return planner.predict(design, candidate.config, target, fmax, options.corrections)
  end
  for _, space in ipairs(spaces_of(design, target, pins)) do
    local ranked = rank(design, space, fmax, options.corrections)
    local fitting = tables.filter(tables.first(ranked, options.count or LISTED), function(candidate)
      return candidate.value > 0
    end)
    if fitting[1] then
      return tables.map(fitting, predict)
    end
    nearest = nearest and nearest.cost <= ranked[1].cost and nearest or ranked[1]
  end
  local format = "%s does not fit the %s: %s (with %s)"
  return failure.usage(format, design.name, target.board.name, predict(nearest).misfit, nearest.key)
end

--- Of one FPGA, or of several with their way to communicate.
---@param config Config
---@param target FpgaTarget
---@return string
function planner.mode(config, target)
  return target.nodes == 1 and "single" or config.link == "channels" and "channels" or "mpi"
end

---@param design FpgaDesign
---@param target FpgaTarget
---@param prediction Prediction
---@return Row
function planner.row(design, target, prediction)
  local bound = "an upper bound: the model leaves out part of the time"
  return tables.merge(prediction, {
    benchmark = design.name,
    backend = target.board.backend,
    metric = design.metric or prediction.config.type,
    mode = planner.mode(prediction.config, target),
    board = target.board.name,
    nodes = target.nodes,
    threads = target.nodes,
    spread = { prediction.value, prediction.value },
    runs = 0,
    unit = design.unit,
    better = "higher",
    basis = "predicted",
    verified = false,
    upper_bound = prediction.upper_bound == true,
    remarks = tables.join(design.departures, { prediction.upper_bound and bound or nil }),
  })
end

return planner
