-- flopsmith plan --board: the designs that are worth building, for each way to communicate.
local Space = require("search.engine.space")
local benchmark = require("search.backends.fpga.benchmark")
local blocks = require("results.blocks")
local boards = require("search.backends.fpga.boards")
local console = require("support.console")
local designs = require("search.backends.fpga.design")
local emit = require("search.backends.fpga.emit")
local failure = require("support.failure")
local planner = require("search.backends.fpga.planner")
local tables = require("support.tables")
local terminal = require("results.terminal")
local text = require("support.text")

local STRATEGIES =
  { mpi = " with PCIe and MPI (link=host)", channels = " with external channels (link=channels)" }

local LEGENDS = {
  device = "Amounts and percentages are of one FPGA, with its shell.",
  kernels = "Amounts are of one FPGA's kernels; percentages of its fullest SLR, with the shell.",
}

--- The pins for each way to communicate that is compared. Without a link there is only one.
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
---@return FpgaPrediction[][] lists The best strategy first.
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

--- The parameters that all of a row's designs share, and then a table of the rest.
---@param row Row
---@param names string[]
---@param board Board
---@return Block[]
local function design_table(row, names, board)
  local shared, varied = {}, {}
  for _, name in ipairs(names) do
    local values = tables.distinct(tables.field(tables.field(row.finalists, "config"), name))
    shared[#shared + 1] = #values == 1 and name .. "=" .. values[1] or nil
    varied[#varied + 1] = #values > 1 and name or nil
  end
  local labels = tables.map(boards.RESOURCES, function(name)
    return boards.label(board, name)
  end)
  local figures =
    tables.map(tables.join({ row.unit, row.gbs and "GB/s" }, varied, labels), blocks.numeric)
  local cells = tables.map(row.finalists, function(design)
    local values = tables.map(varied, function(name)
      return tostring(design.config[name] or "")
    end)
    local amounts = tables.map(boards.RESOURCES, function(name)
      return ("%d (%.0f%%)"):format(design.resources[name], 100 * design.fullness[name])
    end)
    local rates = tables.map({ design.value, design.gbs }, function(value)
      local figure = value < 1000 and text.figure(value) or ("%.0f"):format(value)
      return (design.upper_bound and "at most " or "") .. figure
    end)
    return tables.join(
      rates,
      values,
      amounts,
      { boards.label(board, design.limiting), design.bound_by }
    )
  end)
  local place = row.nodes == 1 and board.title
    or ("%d x %s%s"):format(row.nodes, board.title, STRATEGIES[row.mode] or "")
  return blocks.section(
    ("%s on %s, predicted at %g MHz"):format(row.benchmark, place, row.fmax_mhz),
    {
      blocks.paragraph(table.concat(shared, " ")),
      blocks.table(tables.join(figures, { "limit", "rate set by" }), cells),
    }
  )
end

---@param rows Row[] The faster first.
---@return string?
local function comparison(rows)
  local first, second = rows[1], rows[2]
  if not second then
    return nil
  end
  local bounded = (first.upper_bound or second.upper_bound) and ", by their upper bounds" or ""
  return first.value == second.value and ("The two strategies are equal%s."):format(bounded)
    or ("link=%s is %.2f times as fast as link=%s%s."):format(
      first.config.link,
      first.value / second.value,
      second.config.link,
      bounded
    )
end

--- The command that writes the first design: with the same options, emit makes the same choice.
---@param row Row
---@param args table
---@return string
local function emit_command(row, args)
  local words = tables.join(
    { "flopsmith", "emit", row.benchmark, "--backend", row.backend },
    args.board and { "--board", args.board } or {},
    args.nodes and { "--nodes", args.nodes } or {},
    table.unpack(tables.map(args.set, function(setting)
      return { "--set", setting }
    end))
  )
  return table.concat(tables.map(words, text.shell_quote), " ")
end

---@param document {machine: Board, results: Row[], notes: string[], path: string?}
---@param names string[] Those of the design's parameters.
---@param args table
local function show(document, names, args)
  local rows = document.results
  local lines = tables.join({ comparison(rows) }, { LEGENDS[rows[1].resources.scope] })
  local remarks = tables.distinct(tables.flat(tables.field(rows, "remarks")))
  for _, note in ipairs(tables.join(remarks, document.notes)) do
    lines[#lines + 1] = "Note: " .. note
  end
  lines[#lines + 1] = document.path and ("The first design is in %s."):format(document.path)
    or "To write the first design: " .. emit_command(rows[1], args)
  local groups = tables.map(rows, function(row)
    return design_table(row, names, document.machine)
  end)
  terminal.print(table.unpack(tables.join(groups, { blocks.list(lines) })))
end

---@param order PlanOrder
local function run(order)
  local args = order.args
  local target = benchmark.target(args)
  local board = target.board
  local chosen = order.benchmark(board.backend)
  local design = assert(chosen.design)
  local pins = order.pins(chosen)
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
    document.path = emit(design, target, lists[1][1], fmax).write(args.out).path
  end
  if args.json then
    console.json(document)
  else
    show(document, tables.field(design.parameters(target), 1), args)
  end
end

---@type Planner
return {
  subject = "an FPGA",
  options = {
    { name = "board", value = "NAME", help = "The FPGA board: a name, or the path of its file." },
  },
  run = run,
}
