-- An FPGA plan, as the terminal shows it.
local boards = require("search.backends.fpga.boards")
local fit = require("search.backends.fpga.fit")
local tables = require("support.tables")
local text = require("support.text")

local STRATEGIES =
  { mpi = " with PCIe and MPI (link=host)", channels = " with external channels (link=channels)" }

local LEGENDS = {
  device = "Amounts and percentages are of one FPGA, with its shell.",
  kernels = "Amounts are of one FPGA's kernels; percentages of its fullest SLR, with the shell.",
}

--- The last two columns are words, and the others figures.
---@param cells string[][]
---@return string[]
local function aligned(cells)
  local widths = {}
  for _, line in ipairs(cells) do
    for column, cell in ipairs(line) do
      widths[column] = math.max(widths[column] or 0, #cell)
    end
  end
  return tables.map(cells, function(line)
    local padded = {}
    for column, cell in ipairs(line) do
      local gap = (" "):rep(widths[column] - #cell)
      padded[column] = column > #line - 2 and cell .. gap or gap .. cell
    end
    return (("  " .. table.concat(padded, "  ")):gsub(" +$", ""))
  end)
end

--- The parameters that all of a row's designs share, and then a table of the rest.
---@param row Row
---@param names string[]
---@param board Board
---@return string[]
local function designs(row, names, board)
  local shared, varied = {}, {}
  for _, name in ipairs(names) do
    local values = tables.distinct(tables.field(tables.field(row.finalists, "config"), name))
    shared[#shared + 1] = #values == 1 and name .. "=" .. values[1] or nil
    varied[#varied + 1] = #values > 1 and name or nil
  end
  local labels = tables.map(boards.RESOURCES, function(name)
    return fit.label(board, name)
  end)
  local units = { row.unit, row.gbs and "GB/s" }
  local cells = { tables.join(units, varied, labels, { "limit", "rate set by" }) }
  for _, design in ipairs(row.finalists) do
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
    cells[#cells + 1] =
      tables.join(rates, values, amounts, { fit.label(board, design.limiting), design.bound_by })
  end
  return tables.join({ "  " .. table.concat(shared, " ") }, aligned(cells))
end

---@param rows Row[] the faster first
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
---@param names string[] of the design's parameters
---@param args table of the command line
---@return string
return function(document, names, args)
  local board, rows, lines = document.machine, document.results, {}
  for _, row in ipairs(rows) do
    local place = row.nodes == 1 and board.title
      or ("%d x %s%s"):format(row.nodes, board.title, STRATEGIES[row.mode] or "")
    local heading = ("%s on %s, predicted at %g MHz"):format(row.benchmark, place, row.fmax_mhz)
    lines = tables.join(lines, { heading }, designs(row, names, board), { "" })
  end
  lines[#lines + 1] = comparison(rows)
  lines[#lines + 1] = LEGENDS[rows[1].resources.scope]
  local remarks = tables.distinct(tables.join(table.unpack(tables.field(rows, "remarks"))))
  for _, note in ipairs(tables.join(remarks, document.notes)) do
    lines[#lines + 1] = "Note: " .. note
  end
  lines[#lines + 1] = document.path and ("The first design is in %s."):format(document.path)
    or "To write the first design: " .. emit_command(rows[1], args)
  return table.concat(lines, "\n") .. "\n"
end
