-- templates/fpga/hpl.cl.in, in the steps of runtime/hpcc/hpl/fpga_lu.c. It leaves out the host's
-- launches and waits between them, so its rate is an upper bound.
local fabric = require("search.backends.fpga.fabric")
local link = require("search.backends.fpga.link_model")
local tables = require("support.tables")

local model = {}

--- Newton's steps for a reciprocal.
local RECIPROCAL_MULTIPLY_ADDS = 4

--- Of the two kernels for one block, in which each makes block_size^3 multiply-adds.
---@param c Config
---@return integer factoring
---@return integer multiplying
---@return integer moving those of either that load and store
local function iterations(c)
  local side, tiles = c.block_size, c.block_size // c.register_block
  local moving = 2 * side * tiles
  return moving + side * (tiles + tiles * tiles), moving + tiles * tiles * tiles, moving
end

--- The products of all steps, where every stage of a step waits for the card that has most of it.
---@param c Config
---@param target FpgaTarget
---@param units integer that share a card's products
---@return integer turns
local function turns_of(c, target, units)
  local p, q, sum = c.p, target.nodes // c.p, 0
  local function turns(blocks)
    return (blocks + units - 1) // units
  end
  for left = 1, c.n // c.block_size - 1 do
    local rows, columns = (left + p - 1) // p, (left + q - 1) // q
    local panels = math.max(turns(rows), turns(columns), turns(left // p) + turns(left // q))
    sum = sum + panels + turns(rows * columns)
  end
  return sum
end

--- On several cards no one unit is the busiest in every step.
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
  local busiest = math.max(steps * factoring, turns_of(c, target, c.replications) * multiplying)
  return {
    busiest = target.nodes == 1 and busiest or nil,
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

--- Of all steps along one axis: an inverse, and the largest share of a panel. MPI is taken to reach
--- all hosts at once; over channels a broadcast goes once round the ring.
---@param c Config
---@param board Board
---@param cards integer along the axis
---@param shares integer cards across it, which share a panel
---@param fmax_mhz number
---@return number seconds
local function broadcasts(c, board, cards, shares, fmax_mhz)
  local steps = c.n // c.block_size - 1
  if cards == 1 or steps == 0 then
    return 0
  end
  local whole = steps // shares
  local blocks = steps + (whole + 1) * (shares * whole / 2 + steps % shares)
  local count = 2 * steps
  local mean = fabric.bytes(c, c.block_size ^ 2) * blocks / count
  if c.link == "host" then
    return count * link.through_host(board, mean)
  end
  return count * link.over_channel(board, mean / board.channels.bytes, cards - 1, fmax_mhz)
end

---@param c Config
---@param target FpgaTarget
---@param fmax_mhz number
---@return FpgaRate
function model.rate(c, target, fmax_mhz)
  local steps, p, q = c.n // c.block_size, c.p, target.nodes // c.p
  local block, hertz = fabric.bytes(c, c.block_size ^ 2), 1e6 * fmax_mhz
  local messages = broadcasts(c, target.board, q, p, fmax_mhz)
    + broadcasts(c, target.board, p, q, fmax_mhz)
  local factoring, multiplying, moving = iterations(c)
  local stalls = moving * (fabric.word_cycles(c, c.register_block) - 1)
  local product = (multiplying + stalls + 3 * fabric.FILL_CYCLES) / hertz
  local clock = turns_of(c, target, c.replications) * product
  local moved = model.banks(c, target) > 1 and 2 or 3 -- blocks, in the matrix's bank
  local memory = turns_of(c, target, 1) * moved * block / fabric.bank_rate(c, target)
  local diagonal = steps * (factoring + stalls + 2 * c.block_size * fabric.FILL_CYCLES) / hertz
  local kernels = diagonal + math.max(clock, memory)
  return {
    value = 1e-9 * 2 / 3 * c.n ^ 3 / (kernels + messages),
    limit = messages > kernels and c.link or memory > clock and "memory" or "clock",
    upper_bound = true,
  }
end

return model
