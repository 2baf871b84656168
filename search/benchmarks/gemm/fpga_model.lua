-- templates/fpga/gemm.cl.in: for each block of C, a load and a product for each pair of blocks, and
-- then a store. Nothing overlaps within a replica.
local design = require("search.backends.fpga.design")
local fabric = require("search.backends.fpga.fabric")

local model = {}

local ADDRESS_DSPS = 8

--- From reading a sum to having stored the next one.
local ACCUMULATE_CYCLES = 16

--- Rows of a block that lie in different memories: a whole number of words, and of tiles.
---@param c Config
---@return integer
function model.rows(c)
  local rows = c.register_block
  while rows % c.width ~= 0 do
    rows = rows + c.register_block
  end
  return rows
end

--- Of A, B and C. The first two are read at the same time, so they lie apart.
---@param c Config
---@param target FpgaTarget
---@return fun(copy: integer): integer[]
function model.banks(c, target)
  return function(copy)
    local banks = c.bank_type == "hbm" and { 3 * copy - 3, 3 * copy - 2, 3 * copy - 1 }
    return design.wrapped_banks(c, target, banks or { copy - 1, copy, copy })
  end
end

--- `blocks` are those of a column, `words` and `steps` the iterations that move and multiply one.
---@param c Config
---@return {blocks: integer, tiles: integer, words: number, steps: number}
local function shape_of(c)
  local tiles = c.block_size // c.register_block
  local blocks = (c.n + c.block_size - 1) // c.block_size
  return { blocks = blocks, tiles = tiles, words = c.block_size ^ 2 / c.width, steps = tiles ^ 3 }
end

---@param c Config
---@param target FpgaTarget
---@return FpgaWork
function model.work(c, target)
  local shape = shape_of(c)
  local each, all = shape.blocks * (shape.words + shape.steps) + shape.words, shape.blocks ^ 2
  local order = shape.blocks * c.block_size
  return {
    iterations = target.nodes * all * each,
    multiply_adds = target.nodes * (order ^ 3 + 2 * order ^ 2),
    busiest = math.ceil(all / c.replications) * each,
  }
end

--- aoc gives every loop its own operators, and spends two more on each dot product that it
--- accumulates. v++ lets loops that take turns share theirs.
---@param c Config
---@param vendor string
---@return number multiply_adds
---@return number adds
local function operators(c, vendor)
  local products, scalings = c.register_block ^ 3, 2 * c.width
  if vendor == "intel" then
    return products + scalings, (c.type == "float" and 2 or 1) * c.register_block ^ 2
  end
  return math.max(products, scalings), 0
end

---@param c Config
---@param target FpgaTarget
---@return FpgaResources
function model.resources(c, target)
  local blocks, memories = shape_of(c).blocks, c.register_block * model.rows(c)
  local multiply_adds, adds = operators(c, target.board.vendor)
  local held = fabric.by_bank(c, model.banks(c, target), function(copy)
    local first, after = fabric.share(c, blocks * blocks, copy)
    local panel = fabric.bytes(c, blocks * c.block_size ^ 2)
    local own = (math.ceil(after / blocks) - first // blocks) * panel
    return { blocks * panel, own, own }
  end)
  return {
    units = fabric.replicas(c, target, {
      type = c.type,
      multiply_add = multiply_adds,
      add = adds,
      dsp = ADDRESS_DSPS,
      port = 3,
      switch = 3 * 8 * fabric.bytes(c, memories - c.register_block ^ 2),
      memories = {
        { count = 3 * memories, depth = c.block_size ^ 2 / memories, bytes = fabric.bytes(c, 1) },
      },
    }),
    banks = held.banks,
    memory_bytes = held.total,
    bank_bytes = held.most,
  }
end

--- A replica waits for its own loads and stores. Replicas that share a bank fall out of step, so
--- only the sum of their traffic counts.
---@param c Config
---@param target FpgaTarget
---@param fmax_mhz number
---@return FpgaRate
function model.rate(c, target, fmax_mhz)
  local shape, hertz, bank = shape_of(c), fmax_mhz * 1e6, fabric.bank_rate(c, target)
  local blocks, block_bytes = shape.blocks, fabric.bytes(c, c.block_size ^ 2)
  local function waiting(streams)
    local by_port = shape.words * fabric.word_cycles(c, c.width)
    local by_bank = streams * block_bytes / bank * hertz
    return math.max(by_port, by_bank) - shape.words + fabric.FILL_CYCLES
  end
  local banks = model.banks(c, target)
  local load = waiting(banks(1)[1] == banks(1)[2] and 2 or 1)
  local product = math.max(ACCUMULATE_CYCLES / shape.tiles ^ 2 - 1, 0) * shape.steps
  local stalls = blocks * (load + product + fabric.FILL_CYCLES) + waiting(2)
  local moved = fabric.by_bank(c, banks, function(copy)
    local first, after = fabric.share(c, blocks * blocks, copy)
    local own = (after - first) * block_bytes
    return { blocks * own, blocks * own, 2 * own }
  end)
  local cycles = model.work(c, target).busiest + math.ceil(blocks ^ 2 / c.replications) * stalls
  return fabric.rate(target, 2 * c.n ^ 3, { clock = cycles / hertz, memory = moved.most / bank })
end

return model
