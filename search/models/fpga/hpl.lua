-- templates/fpga/hpl.cl.in, in the steps of runtime/hpcc/hpl/fpga_lu.c. It leaves out the host's
-- launches and waits between them, so its rate is an upper bound.
local fabric = require("search.models.fpga.fabric")
local link = require("search.models.fpga.link")
local tables = require("support.tables")

local model = {}

--- Newton's steps for a reciprocal.
local RECIPROCAL_MULTIPLY_ADDS = 4

--- Of the two kernels for one block, in which each makes block_size^3 multiply-adds.
---@param c Config
---@return integer factoring
---@return integer multiplying
local function iterations(c)
  local side, tiles = c.block_size, c.block_size // c.register_block
  local moving = 2 * side * tiles
  return moving + side * (tiles + tiles * tiles), moving + tiles * tiles * tiles
end

---@param c Config
---@param target FpgaTarget
---@return FpgaWork
function model.work(c, target)
  local steps, p, q = c.n // c.block_size, c.p, target.nodes // c.p
  local factoring, multiplying = iterations(c)
  local in_a_panel = (steps - 1) * steps // 2
  local products = 2 * in_a_panel + in_a_panel * (2 * steps - 1) // 3
  local relayed = 0
  if c.link == "channels" then
    local cards = (p > 1 and p or 0) + (q > 1 and q or 0)
    local packets = fabric.bytes(c, c.block_size * c.block_size) // target.board.channels.bytes
    relayed = cards * (steps - 1 + in_a_panel) * packets
  end
  return {
    iterations = steps * factoring + products * multiplying + relayed,
    multiply_adds = (steps + products) * c.block_size ^ 3,
  }
end

--- The matrix has the first bank, and the panels have the second.
---@param c Config
---@param target FpgaTarget
---@return integer
function model.banks(c, target)
  return math.min(2, target.board.banks[c.bank_type].count)
end

---@param c Config
---@param target FpgaTarget
---@return FpgaResources
function model.resources(c, target)
  local board, side, banks = target.board, c.register_block, model.banks(c, target)
  local function unit(blocks, ports, parts)
    local depth, element = (c.block_size // side) ^ 2, fabric.bytes(c, 1)
    return tables.merge(parts, {
      type = c.type,
      port = board.vendor == "xilinx" and banks or ports,
      switch = 8 * element * 3 * side ^ 2,
      memories = { { count = blocks * side ^ 2, depth = depth, bytes = element } },
    })
  end
  local factor = unit(1, 4, { multiply = side, multiply_add = side ^ 2 + RECIPROCAL_MULTIPLY_ADDS })
  local units = tables.join(
    { fabric.unit(board, factor) },
    fabric.replicas(c, target, unit(3, 6, { multiply_add = side ^ 3, add = side }))
  )
  for _ = 1, c.link == "channels" and 2 or 0 do
    table.insert(units, fabric.unit(board, { port = 2 }))
  end
  local steps, block = c.n // c.block_size, fabric.bytes(c, c.block_size ^ 2)
  local rows, columns = math.ceil(steps / c.p), math.ceil(steps / (target.nodes // c.p))
  local matrix, panels = rows * columns * block, (2 + rows + columns) * block
  return {
    units = units,
    banks = banks,
    memory_bytes = matrix + panels,
    bank_bytes = banks > 1 and math.max(matrix, panels) or nil,
  }
end

--- MPI is taken to reach all hosts at once. Over channels it goes once round the ring.
---@param c Config
---@param board Board
---@param cards integer
---@param bytes number
---@param fmax_mhz number
---@return number seconds
local function broadcast(c, board, cards, bytes, fmax_mhz)
  if cards == 1 then
    return 0
  elseif c.link == "host" then
    return link.through_host(board, bytes)
  end
  return link.over_channel(board, bytes / board.channels.bytes, cards - 1, fmax_mhz)
end

--- Every stage of a step takes as long as on the card that has the most to do in it.
---@param c Config
---@param target FpgaTarget
---@param fmax_mhz number
---@return FpgaRate
function model.rate(c, target, fmax_mhz)
  local steps, p, q = c.n // c.block_size, c.p, target.nodes // c.p
  local block, hertz = fabric.bytes(c, c.block_size ^ 2), 1e6 * fmax_mhz
  local function turns(blocks)
    return math.ceil(blocks / c.replications)
  end
  local all_turns, products, messages = 0, 0, 0
  for left = 1, steps - 1 do
    local rows, columns = math.ceil(left / p), math.ceil(left / q)
    local panels = math.max(turns(rows), turns(columns), turns(left // p) + turns(left // q))
    all_turns = all_turns + panels + turns(rows * columns)
    products = products + math.max(rows, columns, left // p + left // q) + rows * columns
    messages = messages
      + broadcast(c, target.board, q, (1 + rows) * block, fmax_mhz)
      + broadcast(c, target.board, p, (1 + columns) * block, fmax_mhz)
  end
  local factoring, multiplying = iterations(c)
  local clock = all_turns * (multiplying + 3 * fabric.FILL_CYCLES) / hertz
  local moved = model.banks(c, target) > 1 and 2 or 3 -- blocks, in the matrix's bank
  local memory = products * moved * block / fabric.bank_rate(c, target)
  local diagonal = steps * (factoring + 2 * c.block_size * fabric.FILL_CYCLES) / hertz
  local kernels = diagonal + math.max(clock, memory)
  return {
    value = 1e-9 * 2 / 3 * c.n ^ 3 / (kernels + messages),
    limit = messages > kernels and c.link or memory > clock and "memory" or "clock",
    upper_bound = true,
  }
end

return model
