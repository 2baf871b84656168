-- RandomAccess on an FPGA: each replica has a bank, and a slice of the table in it.
local design = require("search.backends.fpga.design")
local fpga_dialect = require("search.backends.fpga.dialect")
local model = require("search.benchmarks.randomaccess.fpga_model")
local randomaccess = require("search.benchmarks.randomaccess.rules")
local tables = require("support.tables")

local TOLERANCE = 0.01 -- the share of the words that may be wrong
local WORDS_FOR_A_SPAN_OF_ONE = 1 << 17
local SMALLEST, SLOWEST_UPDATES_PER_SECOND = 1 << 12, 2e5

--- The smallest table of which less than the tolerance is lost, by simulations of the sequence. Its
--- start is far from random: it comes back to the words whose index has few bits set.
---@param c Config
---@return integer
local function least_size(c)
  local span, n = c.block_size * math.min(c.width, c.replications), SMALLEST
  while c.block_size > 1 and n < WORDS_FOR_A_SPAN_OF_ONE * math.sqrt(span) do
    n = 2 * n
  end
  return n
end

--- All replicas are one process's. Each holds a block, and what the block has left of a step.
---@param c Config
---@return integer
local function pending(c)
  local ends_with_step = c.replications == 1 and c.block_size % c.width == 0
  return c.replications * (c.block_size + (ends_with_step and 0 or c.width - 1))
end

---@param c Config
---@return FpgaKernel[]
local function kernels(c)
  return {
    {
      role = "randomaccess",
      name = design.kernel_name("updates", c, { "block_size", "width" }),
      copies = c.replications,
      arguments = { "slice" },
      banks = function(copy)
        return { copy - 1 }
      end,
    },
  }
end

---@type FpgaDesign
return {
  name = "randomaccess",
  metric = "updates",
  unit = "GUP/s",
  independent = true,
  departures = {
    "the table's size is free, and it lies in the card's memory; transfers are not timed",
    "every replica generates the whole sequence and keeps the updates of its slice; none is sent",
  },

  parameters = function(target)
    return {
      design.replications_parameter(design.most_banks(target)),
      { "width", tables.powers(1, 32), also = { 64 }, doc = "values generated in a cycle" },
      {
        "block_size",
        { 1024, 512, 256, 128, 64, 32, 16, 1 },
        range = { 1, randomaccess.LOOK_AHEAD },
        limited_by = "HPC Challenge's look-ahead",
        doc = "updates whose words are read before any is written",
      },
      design.bank_type_parameter(target),
      {
        "n",
        { 1 << 29, 1 << 27, 1 << 24, 1 << 20 },
        range = { SMALLEST, 1 << 40 },
        doc = "words of the table, a power of two",
      },
    }
  end,

  constraints = {
    ["n is a power of two"] = function(c)
      return c.n & (c.n - 1) == 0
    end,
    ["n is so much larger than the blocks that under 1% of its words lose an update"] = function(c)
      return c.n >= least_size(c)
    end,
  },

  rules = {
    [randomaccess.LOOK_AHEAD_RULE] = function(c)
      return pending(c) <= randomaccess.LOOK_AHEAD
    end,
  },

  kernels = kernels,

  source = function(c, target)
    return fpga_dialect.render("fpga/randomaccess.cl.in", kernels(c), c, target)
  end,

  small = function(c)
    return tables.merge(c, { n = least_size(c) })
  end,

  workload = function(c, target)
    -- Blocks of one lose nothing, unless they overlap as Intel's do.
    local tolerance = (c.block_size > 1 or target.dialect == "intel") and TOLERANCE or 0
    local shape = { replications = c.replications, width = c.width }
    return {
      program = "randomaccess-fpga",
      arguments = tables.merge(shape, { n = c.n, global = 0, tolerance = tolerance }),
      timed = { { metric = "updates", shape = { c.n } } },
      samples = 1,
      seconds = model.UPDATES_PER_WORD * c.n / SLOWEST_UPDATES_PER_SECOND,
    }
  end,

  model = model,
}
