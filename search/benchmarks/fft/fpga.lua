-- FFT on an FPGA: a batch of transforms streams through a pipeline that holds about one.
local design = require("search.backends.fpga.design")
local fft_pipeline = require("search.benchmarks.fft.pipeline")
local fpga_dialect = require("search.backends.fpga.dialect")
local model = require("search.benchmarks.fft.fpga_model")
local tables = require("support.tables")

--- Of each replica's input, unless the batch is set. An HBM channel holds it.
local INPUT_BYTES = 64 << 20
local SAMPLES, SLOWEST_POINTS_PER_SECOND = 5, 1e5

---@param c Config
---@param target FpgaTarget
---@return FpgaKernel[]
local function kernels(c, target)
  return {
    {
      role = "fft",
      name = design.kernel_name("fft", c, { "type", "n", "width" }),
      copies = c.replications,
      arguments = { "in", "out" },
      banks = model.banks(c, target),
    },
  }
end

---@type FpgaDesign
return {
  name = "fft",
  unit = "GFLOP/s",
  independent = true,
  departures = {
    design.FLOAT_BY_DEFAULT,
    "a batch of transforms that fit on chip, in place of one that fills the memory",
    "the output is in a permuted order; the host's reordering and the transfers are not timed",
  },

  parameters = function(target)
    return {
      design.replications_parameter(math.max(design.most_banks(target) // 2, 1)),
      { "width", { 8, 4 }, also = { 16, 32 }, doc = "points that enter in a cycle" },
      design.bank_type_parameter(target),
      design.type_parameter(),
      { "n", { 4096, 512, 64 }, range = { 8, 1 << 24 }, doc = "points of one transform" },
      { "batch", { "auto" }, range = { 1, 1 << 32 }, doc = "transforms, which the replicas share" },
    }
  end,

  constraints = {
    ["n is a power of two, and at least twice the width"] = function(c)
      return c.n & (c.n - 1) == 0 and c.n >= 2 * c.width
    end,
  },

  canonical = function(c)
    local each = math.max(INPUT_BYTES // (2 * c.n * design.ELEMENT_BYTES[c.type]), 1)
    return tables.merge(c, { batch = c.batch == "auto" and c.replications * each or c.batch })
  end,

  kernels = kernels,

  source = function(c, target)
    local more = { word_values = 2 * c.width, pipeline = fft_pipeline(c) }
    return fpga_dialect.render("fpga/fft.cl.in", kernels(c, target), c, target, more)
  end,

  small = function(c)
    return tables.merge(c, { batch = 2 * c.replications + 1 })
  end,

  workload = function(c)
    local pipeline = fft_pipeline(c)
    return {
      program = "fft-fpga",
      arguments = {
        n = c.n * c.batch,
        length = c.n,
        shared = 0,
        sample_seconds = 0, -- a sample is one batch
        type = c.type,
        replications = c.replications,
        width = c.width,
        latency = pipeline.latency,
        order = table.concat(pipeline.order, ","),
      },
      timed = { { metric = c.type, shape = { c.n, c.batch } } },
      samples = SAMPLES,
      seconds = c.n * c.batch / SLOWEST_POINTS_PER_SECOND,
    }
  end,

  model = model,
}
