-- flopsmith plan --board: the designs that are worth building, for each way to communicate.
local Space = require("search.engine.space")
local all = require("search.benchmarks.catalog")
local benchmark = require("search.backends.fpga.benchmark")
local console = require("support.console")
local designs = require("search.backends.fpga.design")
local emit = require("search.backends.fpga.emit")
local failure = require("support.failure")
local plan_text = require("search.backends.fpga.plan_text")
local planner = require("search.backends.fpga.planner")
local read_pins = require("search.commands.pins")
local tables = require("support.tables")

--- The pins of each way to communicate that is compared; of one search, where there is no link.
---@param design FpgaDesign
---@param target FpgaTarget
---@param pins Pins
---@return Pins[]
local function strategies_of(design, target, pins)
  local link = designs.parameter(design, target, "link")
  if target.nodes == 1 or not link then
    return { pins }
  end
  local names = tables.map(pins.link or link[2], function(word)
    return Space.parse_value(link, word)
  end)
  return tables.map(tables.distinct(names), function(name)
    return tables.merge(pins, { link = { name } })
  end)
end

--- A strategy that is not possible is left out with a note, unless none is.
---@param design FpgaDesign
---@param target FpgaTarget
---@param pins Pins
---@param notes string[]
---@return FpgaPrediction[][] the best strategy first
local function search(design, target, pins, notes)
  local first_refusal
  local lists = tables.map(strategies_of(design, target, pins), function(own)
    local found, refusal = failure.attempt(planner.best, design, target, own)
    first_refusal = first_refusal or refusal
    if refusal and own.link then
      notes[#notes + 1] = ("link=%s is left out: %s"):format(own.link[1], refusal.message)
    end
    return found
  end)
  return tables.ranked(lists[1] and lists or error(first_refusal, 0), function(list)
    return list[1].value
  end)
end

---@param design FpgaDesign
---@param target FpgaTarget
---@param fmax? number
---@return string[]
local function notes_on(design, target, fmax)
  local board, notes = target.board, {}
  if not fmax then
    local format = "%g MHz is the board's default (--set fmax=); full designs close lower"
    notes[1] = format:format(board.fmax)
  end
  if target.nodes > 1 and design.independent then
    notes[#notes + 1] = design.name .. " does not communicate, so the rates of its FPGAs add up"
  elseif target.nodes > 1 and not board.channels then
    local format = "the %s has no external channels, so it can only use the host"
    notes[#notes + 1] = format:format(board.name)
  end
  return notes
end

---@param args table of the command line
return function(args)
  local target = benchmark.target(args)
  local board = target.board
  local chosen = all.find(args.benchmark, board.backend)
  local design = assert(chosen.design)
  local context = { request = { args = args } } --[[@as any]]
  local pins = read_pins(args, { chosen }, context)[design.name]
  local fmax = planner.clock(pins)
  local notes = notes_on(design, target, fmax)
  local lists = search(design, target, pins, notes)
  local rows = tables.map(lists, function(list)
    local finalists = tables.map(list, function(prediction)
      return tables.merge(prediction, { basis = "predicted" })
    end)
    return tables.merge(planner.row(design, target, list[1]), { finalists = finalists })
  end)
  local document = { format = 1, machine = board, results = rows, notes = notes }
  if args.out then
    document.path = emit(benchmark.project(design, target, lists[1][1], fmax).project, args.out)
  end
  if args.json then
    console.json(document)
  else
    io.stdout:write(plan_text(document, tables.field(design.parameters(target), 1), args))
  end
end
