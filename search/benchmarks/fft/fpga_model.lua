-- templates/fpga/fft.cl.in: it loads its roots, and then moves a word in and out in every cycle.
local design = require("search.backends.fpga.design")
local fabric = require("search.backends.fpga.fabric")
local fft_pipeline = require("search.benchmarks.fft.pipeline")

local model = {}

--- Of the input, which starts with the roots, and of the output.
---@param c Config
---@param target FpgaTarget
---@return fun(copy: integer): integer[]
function model.banks(c, target)
  return function(copy)
    return design.wrapped_banks(c, target, { 2 * copy - 2, 2 * copy - 1 })
  end
end

--- Complex multipliers: three quarters of the lanes, after each pair of stages but the last.
---@param c Config
---@return integer
local function multipliers(c)
  return (#fft_pipeline(c).stages - 1) // 2 * (3 * c.width // 4)
end

--- The iterations of a replica's main loop.
---@param c Config
---@param copy integer
---@return number
local function words_of(c, copy)
  local first, after = fabric.share(c, c.batch, copy)
  return (after - first) * (c.n / c.width) + fft_pipeline(c).latency
end

--- The bytes in each bank, which a run moves once.
---@param c Config
---@param target FpgaTarget
local function bytes_by_bank(c, target)
  local word_bytes = fabric.bytes(c, 2 * c.width)
  return fabric.by_bank(c, model.banks(c, target), function(copy)
    local bytes = words_of(c, copy) * word_bytes
    return { fft_pipeline(c).root_words * word_bytes + bytes, bytes }
  end)
end

---@param c Config
---@param target FpgaTarget
---@return FpgaWork
function model.work(c, target)
  local pipeline = fft_pipeline(c)
  local words = c.batch * (c.n / c.width) + c.replications * pipeline.latency
  return {
    iterations = target.nodes * (words + c.replications * pipeline.root_words),
    multiply_adds = target.nodes * words * 4 * multipliers(c),
    busiest = words_of(c, c.replications) + pipeline.root_words,
  }
end

---@param c Config
---@param target FpgaTarget
---@return FpgaResources
function model.resources(c, target)
  local stages, point_bytes = fft_pipeline(c).stages, fabric.bytes(c, 2)
  local memories, switches = {}, 0
  for _, stage in ipairs(stages) do
    if stage.delay then
      table.insert(memories, { count = c.width, depth = stage.delay, bytes = point_bytes })
      switches = switches + 8 * point_bytes * c.width
    end
    if stage.roots then
      local used = 3 * c.width // 4
      table.insert(memories, { count = used, depth = stage.roots.rows, bytes = point_bytes })
    end
  end
  local held = bytes_by_bank(c, target)
  return {
    units = fabric.replicas(c, target, {
      type = c.type,
      add = 2 * c.width * #stages,
      multiply = 2 * multipliers(c),
      multiply_add = 2 * multipliers(c),
      port = 2,
      switch = switches,
      memories = memories,
    }),
    banks = held.banks,
    memory_bytes = held.total,
    bank_bytes = held.most,
  }
end

---@param c Config
---@param target FpgaTarget
---@param fmax_mhz number
---@return FpgaRate
function model.rate(c, target, fmax_mhz)
  local bits = #fft_pipeline(c).stages
  local loops = (bits - 1) // 2 + 1
  local cycles = model.work(c, target).busiest * fabric.word_cycles(c, 2 * c.width)
  return fabric.rate(target, 5.0 * bits * c.n * c.batch, {
    clock = (cycles + loops * fabric.FILL_CYCLES) / (fmax_mhz * 1e6),
    memory = bytes_by_bank(c, target).most / fabric.bank_rate(c, target),
  })
end

return model
