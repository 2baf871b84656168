-- PTRANS on pairs of FPGAs. Each replica has a bank, and its blocks of the three matrices in it.
local design = require("search.backends.fpga.design")
local fabric = require("search.backends.fpga.fabric")
local fpga_dialect = require("search.backends.fpga.dialect")
local links = require("search.backends.fpga.links")
local routing = require("search.backends.fpga.routing")
local tables = require("support.tables")

local SLOWEST_ELEMENTS_A_SECOND = 2e6 -- of a host, which fills and checks them

--- The channels that a replica's words are spread over; 0 for less than one, or through the host.
---@param c Config
---@param target FpgaTarget
---@return integer
local function lanes(c, target)
  local packet = links.packet_bytes(c, target)
  return packet > 0 and fabric.bytes(c, c.width) // packet or 0
end

---@param c Config
---@return FpgaKernel[]
local function kernels(c)
  local function kernel(role, arguments)
    return {
      role = role,
      name = design.kernel_name("ptrans_" .. role, c, { "link", "type", "block_size", "width" }),
      copies = c.replications,
      arguments = arguments,
      banks = function(copy)
        return tables.map(arguments, function()
          return copy - 1
        end)
      end,
    }
  end
  return { kernel("send", { "port", "a" }), kernel("add", { "port", "b", "c" }) }
end

---@type FpgaDesign
return {
  name = "ptrans",
  metric = "additions",
  unit = "GFLOP/s",
  departures = {
    design.FLOAT_BY_DEFAULT,
    "it makes C = B + A^T in the cards' memory, and the order is free",
    "blocks are dealt to pairs of FPGAs, not to a grid, and each crosses a link, even on one FPGA",
    "GFLOP/s counts n^2 additions; HPC Challenge's GB/s is that times the bytes of an element",
  },

  parameters = function(target)
    return {
      links.parameter(target),
      design.replications_parameter(design.most_banks(target)),
      { "width", { 16, 8, 32, 4 }, also = { 1, 2, 64 }, doc = "values moved in a cycle" },
      {
        "block_size",
        { 256, 128, 512 },
        also = tables.powers(4, 4096),
        doc = "side of the block that is transposed on chip",
      },
      design.bank_type_parameter(target),
      design.type_parameter(),
      links.order_parameter(1 << 15, target),
    }
  end,

  constraints = tables.merge(links.constraints, {
    ["n is a multiple of block_size"] = function(c)
      return c.n % c.block_size == 0
    end,
    ["block_size is at least width"] = function(c)
      return c.block_size >= c.width
    end,
    ["each replica's `width` values fill whole channels, and there are four"] = function(c, target)
      local own = lanes(c, target)
      return links.packet_bytes(c, target) == 0
        or own >= 1 and own * c.replications <= routing.CHANNELS
    end,
  }),

  kernels = kernels,

  source = function(c, target)
    return fpga_dialect.render("fpga/ptrans.cl.in", kernels(c), c, target, {
      word_values = c.width,
      packet_values = c.width // math.max(lanes(c, target), 1),
      outputs = links.outputs(c, lanes(c, target)),
    })
  end,

  files = links.files(function(_, target)
    return routing.pairs(target.nodes)
  end),

  -- Every replica gets two blocks or more, and their number is odd.
  small = function(c, target)
    local side = math.ceil(math.sqrt(2 * c.replications * target.nodes)) | 1
    return tables.merge(c, { n = side * c.block_size })
  end,

  workload = function(c, target)
    local shape = { c.n, c.n }
    return links.workload(c, {
      program = "ptrans-fpga",
      arguments = { type = c.type, block_size = c.block_size, lanes = lanes(c, target) },
      timed = {
        { metric = "additions", shape = shape },
        { metric = "ptrans", unit = "GB/s", shape = shape, unranked = true },
      },
      seconds = 20 + c.n ^ 2 / target.nodes / SLOWEST_ELEMENTS_A_SECOND,
    })
  end,

  model = require("search.benchmarks.ptrans.fpga_model"),

  operation_bytes = function(c)
    return fabric.bytes(c, 1)
  end,
}
