-- Searches an FPGA design's configurations by its models, and makes rows of the predictions.
local Space = require("search.engine.space")
local boards = require("search.backends.fpga.boards")
local designs = require("search.backends.fpga.design")
local failure = require("support.failure")
local fit = require("search.backends.fpga.fit")
local prediction = require("search.backends.fpga.prediction")
local tables = require("support.tables")

local planner = {}

local MODES = { host = "mpi", channels = "channels" }
local LISTED, SLOWEST_MHZ, FASTEST_MHZ = 5, 10, 2000

--- The clocks of --set fmax=, in MHz.
---@param pins Pins
---@return number[] clocks none unless it is set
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

--- The same, for the commands that search no clocks.
---@param pins Pins
---@return number? mhz
function planner.clock(pins)
  local clocks = planner.clocks(pins)
  if #clocks > 1 then
    failure.usage("fmax takes one value here, not %s", table.concat(pins.fmax, ","))
  end
  return clocks[1]
end

planner.predict = prediction.of

--- A type or a size changes the problem, so neither is searched. The type is the default, and
--- there are pins for each size, the default first.
---@param design FpgaDesign
---@param target FpgaTarget
---@param pins Pins
---@return Pins[]
local function problems_of(design, target, pins)
  local problems = { pins }
  for _, name in ipairs(design.problem) do
    local parameter = not pins[name] and designs.parameter(design, target, name)
    local values = parameter and tables.first(parameter[2], name == "type" and 1 or math.maxinteger)
    local sized = {}
    for _, value in ipairs(values or {}) do
      for _, problem in ipairs(problems) do
        sized[#sized + 1] = tables.merge(problem, { [name] = { tostring(value) } })
      end
    end
    problems = parameter and sized or problems
  end
  return problems
end

--- One for each problem that the pins leave possible.
---@param design FpgaDesign
---@param target FpgaTarget
---@param pins Pins
---@return Space[]
local function spaces_of(design, target, pins)
  local first_refusal
  local spaces = tables.map(problems_of(design, target, pins), function(problem)
    local space, refusal = failure.attempt(designs.contenders, design, target, problem)
    first_refusal = first_refusal or refusal
    return space
  end)
  return spaces[1] and spaces or error(first_refusal, 0)
end

---@class FpgaCandidate
---@field config Config
---@field key string
---@field factors Corrections
---@field value number 0 once it is known not to fit
---@field cost? number its shares of the fabric, added up; else how far it is over its limits

--- The most promising first. Only banks and memory are judged yet, since placing takes longest.
---@param design FpgaDesign
---@param space Space
---@param fmax? number
---@param corrector? Corrector
---@return FpgaCandidate[]
local function candidates_of(design, space, fmax, corrector)
  local target, candidates, seen = space.context, {}, {}
  for config in space:each() do
    local key, factors = Space.key(config), corrector and corrector(config) or {}
    if not seen[key] then
      local needs = tables.merge(design.model.resources(config, target), { units = {} })
      local has_room = not fit.judge(target.board, config, needs).excesses[1]
      local mhz = fmax or factors.fmax_mhz or target.board.fmax
      local value = has_room and prediction.rate(design, config, target, mhz).value or 0
      table.insert(candidates, { config = config, key = key, factors = factors, value = value })
    end
    seen[key] = true
  end
  return tables.ranked(candidates, function(candidate)
    return candidate.value * (design.trust and design.trust(candidate.config) or 1)
  end)
end

---@param design FpgaDesign
---@param target FpgaTarget
---@param candidate FpgaCandidate
local function judge(design, target, candidate)
  local judged, cost = prediction.fit(design, candidate.config, target, candidate.factors), 0
  for _, excess in ipairs(judged.excesses) do
    candidate.value, cost = 0, cost + excess.share
  end
  for _, name in ipairs(judged.excesses[1] and {} or boards.RESOURCES) do
    cost = cost + judged.used[name] / target.board[name]
  end
  candidate.cost = cost
end

--- The fastest that fit, the cheapest first among equals. If none does, the nearest miss is first.
--- One that is faster than a more promising one is so only on paper, and is left out.
---@param design FpgaDesign
---@param target FpgaTarget
---@param candidates FpgaCandidate[] the most promising first
---@param count integer
---@return FpgaCandidate[]
local function shortlist(design, target, candidates, count)
  local judged, values = {}, {}
  for _, candidate in ipairs(candidates) do
    if values[count] and candidate.value < values[count] then
      break
    elseif candidate.value <= (values[#values] or math.huge) then
      judge(design, target, candidate)
      judged[#judged + 1] = candidate
      values[#values + 1] = candidate.value > 0 and candidate.value or nil
    end
  end
  table.sort(judged, function(a, b)
    if a.value ~= b.value then
      return a.value > b.value
    end
    return a.cost < b.cost or a.cost == b.cost and a.key < b.key
  end)
  return tables.first(judged, math.max(math.min(count, #values), 1))
end

--- The best that fit, best first. If none does, that is a usage failure which says by how much.
---@param design FpgaDesign
---@param target FpgaTarget
---@param pins Pins with the clock as the first value of fmax
---@param options? {count: integer?, corrections: Corrector?}
---@return FpgaPrediction[]
function planner.best(design, target, pins, options)
  options = options or {}
  local fmax, best = planner.clocks(pins)[1], {}
  for _, space in ipairs(spaces_of(design, target, pins)) do
    local candidates = candidates_of(design, space, fmax, options.corrections)
    local found = shortlist(design, target, candidates, options.count or LISTED)
    local fits = found[1].value > 0
    best = (fits or not best[1] or found[1].cost < best[1].cost) and found or best
    if fits then
      break
    end
  end
  local predictions = tables.map(best, function(candidate)
    return prediction.of(design, candidate.config, target, fmax, options.corrections)
  end)
  if predictions[1].misfit then
    local format = "%s does not fit the %s: %s (with %s)"
    failure.usage(format, design.name, target.board.name, predictions[1].misfit, best[1].key)
  end
  return predictions
end

---@param design FpgaDesign
---@param target FpgaTarget
---@param pins Pins
---@return FpgaPrediction
function planner.first(design, target, pins)
  return planner.best(design, target, pins, { count = 1 })[1]
end

---@param design FpgaDesign
---@param target FpgaTarget
---@param predicted FpgaPrediction
---@return Row
function planner.row(design, target, predicted)
  local bound = "the prediction is an upper bound: the model leaves out part of the time"
  return tables.merge(predicted, {
    benchmark = design.name,
    backend = target.board.backend,
    metric = design.metric or predicted.config.type,
    mode = target.nodes == 1 and "single" or MODES[predicted.config.link] or "star",
    board = target.board.name,
    nodes = target.nodes,
    threads = target.nodes,
    spread = { predicted.value, predicted.value },
    runs = 0,
    unit = design.unit,
    better = "higher",
    basis = "predicted",
    verified = false,
    upper_bound = predicted.upper_bound == true,
    remarks = tables.join(design.departures, { predicted.upper_bound and bound or nil }),
  })
end

return planner
