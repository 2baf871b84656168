-- STREAM on an FPGA: each replica has a bank, and a slice of the three arrays in it.
local design = require("search.backends.fpga.design")
local fpga_dialect = require("search.backends.fpga.dialect")
local stream = require("search.benchmarks.stream.rules")
local tables = require("support.tables")

---@param c Config
---@return FpgaKernel[]
local function kernels(c)
  return {
    {
      role = "stream",
      name = design.kernel_name("stream", c, { "type", "block_size", "width" }),
      copies = c.replications,
      arguments = { "out", "x", "y" },
      banks = function(copy)
        return { copy - 1, copy - 1, copy - 1 }
      end,
    },
  }
end

---@type FpgaDesign
return {
  name = "stream",
  metric = "triad",
  unit = "GB/s",
  independent = true,
  departures = {
    design.FLOAT_BY_DEFAULT,
    "the arrays' size is free, and they lie in the card's memory; transfers are not timed",
  },

  parameters = function(target)
    return {
      design.replications_parameter(design.most_banks(target)),
      { "width", { 16, 8, 4 }, also = { 1, 2, 32, 64 }, doc = "values moved in a cycle" },
      {
        "block_size",
        tables.powers(512, 32768),
        range = { 1, 1 << 20 },
        doc = "words of `width` values on chip, which is the length of a burst",
      },
      design.bank_type_parameter(target),
      design.type_parameter(),
      {
        "n",
        { 1 << 28, 1 << 26, 1 << 24, 1 << 22 },
        range = { 1, 1 << 40 },
        doc = "elements in each array",
      },
    }
  end,

  kernels = kernels,

  source = function(c, target)
    local more = { word_values = c.width }
    return fpga_dialect.render("fpga/stream.cl.in", kernels(c), c, target, more)
  end,

  -- Every replica gets more than a block, and the last one ends within a word.
  small = function(c)
    return tables.merge(c, { n = c.replications * (c.block_size * c.width + 1024) + 1024 + 5 })
  end,

  workload = function(c)
    local run = { program = "stream-fpga", processes = 1, cache_bytes = 0 }
    return stream.workload(c, run, { replications = c.replications, width = c.width })
  end,

  model = require("search.benchmarks.stream.fpga_model"),
}
