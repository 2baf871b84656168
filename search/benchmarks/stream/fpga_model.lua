-- templates/fpga/stream.cl.in making Triad: three loops over each block, one after the other.
local fabric = require("search.backends.fpga.fabric")

local model = {}

local ARRAYS = 3
local SLICE_MULTIPLE = 1024 -- elements, as in runtime/hpcc/stream/stream.c

--- The last replica has the most: a slice of the larger kind, and the remainder.
---@param c Config
---@return integer words
local function largest_share(c)
  local before = fabric.share(c, c.n // SLICE_MULTIPLE, c.replications) * SLICE_MULTIPLE
  return (c.n - before + c.width - 1) // c.width
end

---@param c Config
---@param target FpgaTarget
---@return FpgaWork
function model.work(c, target)
  local words = target.nodes * ((c.n + c.width - 1) // c.width)
  local busiest = ARRAYS * largest_share(c)
  return { iterations = ARRAYS * words, multiply_adds = words * c.width, busiest = busiest }
end

---@param c Config
---@param target FpgaTarget
---@return FpgaResources
function model.resources(c, target)
  return {
    units = fabric.replicas(c, target, {
      type = c.type,
      multiply = c.width,
      add = c.width,
      -- Xilinx gives arguments in one bank one port.
      port = target.board.vendor == "xilinx" and 1 or ARRAYS,
      memories = { { count = c.width, depth = c.block_size, bytes = fabric.bytes(c, 1) } },
    }),
    banks = c.replications,
    memory_bytes = fabric.bytes(c, ARRAYS * c.n),
  }
end

---@param c Config
---@param target FpgaTarget
---@param fmax_mhz number
---@return FpgaRate
function model.rate(c, target, fmax_mhz)
  local iterations, hertz = model.work(c, target).busiest, fmax_mhz * 1e6
  local loops = ARRAYS * math.ceil(largest_share(c) / c.block_size)
  local idle = loops * fabric.FILL_CYCLES / hertz
  return fabric.rate(target, fabric.bytes(c, ARRAYS * c.n), {
    clock = idle + iterations * fabric.word_cycles(c, c.width) / hertz,
    memory = idle + fabric.bytes(c, iterations * c.width) / fabric.bank_rate(c, target),
  })
end

return model
