-- templates/fpga/randomaccess.cl.in: a cycle to read each update's word, and one to write it.
-- A bank makes a number of updates a second that its latency sets, whatever the clock.
local fabric = require("search.backends.fpga.fabric")

local model = {}

model.UPDATES_PER_WORD = 4

local WORD_BYTES = 8

--- For each value of a step: its test against the slice, and its part in the choice of one.
local VALUE_SWITCHES = 6 * 64

--- Of each replica. A step takes a cycle for each update in the slice, or one if there is none.
--- That is exact for one replica or a width of 1, and otherwise what random values would give.
---@param c Config
---@return number
local function blocks_of(c)
  local own = 1 / c.replications
  local cycles = model.UPDATES_PER_WORD * c.n / c.width * (c.width * own + (1 - own) ^ c.width)
  return math.ceil(cycles / c.block_size)
end

---@param c Config
---@param target FpgaTarget
---@return FpgaWork
function model.work(c, target)
  local each = 2 * c.block_size * blocks_of(c)
  return { iterations = target.nodes * c.replications * each, multiply_adds = 0, busiest = each }
end

---@param c Config
---@param target FpgaTarget
---@return FpgaResources
function model.resources(c, target)
  return {
    units = fabric.replicas(c, target, {
      port = target.board.vendor == "xilinx" and 1 or 2,
      switch = VALUE_SWITCHES * c.width,
      memories = { { count = 2, depth = c.block_size, bytes = WORD_BYTES } },
    }),
    banks = c.replications,
    memory_bytes = WORD_BYTES * c.n,
  }
end

---@param c Config
---@param target FpgaTarget
---@param fmax_mhz number
---@return FpgaRate
function model.rate(c, target, fmax_mhz)
  local updates, iterations = model.UPDATES_PER_WORD * c.n, model.work(c, target).busiest
  -- With blocks of one, aoc makes one pipeline of both loops.
  local is_fused = c.block_size == 1 and target.board.vendor == "intel"
  local cycles = is_fused and iterations / 2 or iterations + 2 * blocks_of(c) * fabric.FILL_CYCLES
  return fabric.rate(target, updates, {
    clock = cycles / (fmax_mhz * 1e6),
    memory = updates / c.replications / target.board.banks[c.bank_type].updates,
  })
end

return model
