-- GEMM on an FPGA: blocks on chip, and tiles of them in registers.
local design = require("search.backends.fpga.design")
local fpga_dialect = require("search.backends.fpga.dialect")
local model = require("search.benchmarks.gemm.fpga_model")
local tables = require("support.tables")

local MOST_SEARCHED_REPLICATIONS = 16
local SAMPLES, SLOWEST_FLOPS = 3, 2e8

--- An order up to which a CPU makes the product at once.
local QUICK_ORDER = 512

---@param c Config
---@param target FpgaTarget
---@return FpgaKernel[]
local function kernels(c, target)
  return {
    {
      role = "gemm",
      name = design.kernel_name("gemm", c, { "type", "block_size", "register_block", "width" }),
      copies = c.replications,
      arguments = { "a", "b", "c" },
      banks = model.banks(c, target),
    },
  }
end

---@type FpgaDesign
return {
  name = "gemm",
  unit = "GFLOP/s",
  independent = true,
  departures = {
    design.FLOAT_BY_DEFAULT,
    "the order is free; transfers, and the copy of A for each replica, are not timed",
  },

  parameters = function(target)
    return {
      design.replications_parameter(MOST_SEARCHED_REPLICATIONS),
      {
        "register_block",
        { 8, 4, 16, 2 },
        range = { 1, 32 },
        doc = "order of the tiles that are multiplied in a cycle",
      },
      {
        "block_size",
        { 256, 512, 1024, 128, 64 },
        range = { 1, 4096 },
        doc = "order of the blocks on chip",
      },
      { "width", { 16, 8, 4 }, also = { 1, 2, 32, 64 }, doc = "values moved in a cycle" },
      design.bank_type_parameter(target),
      design.type_parameter(),
      { "n", { 23040, 7680, 3072, 1024 }, range = { 1, 1 << 20 }, doc = "order of the matrices" },
    }
  end,

  constraints = {
    ["block_size is a multiple of register_block and of width"] = function(c)
      return c.block_size % c.register_block == 0 and c.block_size % c.width == 0
    end,
  },

  kernels = kernels,

  source = function(c, target)
    local more = { word_values = c.width, rows = model.rows(c) }
    return fpga_dialect.render("fpga/gemm.cl.in", kernels(c, target), c, target, more)
  end,

  -- Two blocks a side, or enough for every replica where that is quick; the last is not full.
  small = function(c)
    local blocks = math.min(math.floor(math.sqrt(c.replications)) + 1, QUICK_ORDER // c.block_size)
    return tables.merge(c, { n = math.max(blocks, 2) * c.block_size - c.block_size // 4 })
  end,

  workload = function(c)
    return {
      program = "gemm-fpga",
      arguments = {
        n = c.n,
        type = c.type,
        replications = c.replications,
        block_size = c.block_size,
      },
      timed = { { metric = c.type, shape = { c.n, c.n, c.n } } },
      samples = SAMPLES,
      seconds = (SAMPLES + 1) * 2 * (c.n + c.block_size) ^ 3 / SLOWEST_FLOPS,
    }
  end,

  model = model,
}
