-- b_eff on a ring of FPGAs. Replicas send forwards and backwards in turn.
local design = require("search.backends.fpga.design")
local fpga_dialect = require("search.backends.fpga.dialect")
local links = require("search.backends.fpga.links")
local model = require("search.benchmarks.beff.fpga_model")
local routing = require("search.backends.fpga.routing")
local tables = require("support.tables")

local OFFICIAL_BYTES, SMALL_BYTES, LARGEST_BYTES = 1 << 20, 256, 1 << 24

---@param c Config
---@param target FpgaTarget
---@return FpgaKernel[]
local function kernels(c, target)
  local function kernel(role, arguments)
    return {
      role = role,
      name = design.kernel_name("beff_" .. role, c, { "link", "width" }),
      copies = c.replications,
      arguments = arguments,
      banks = function(copy)
        return tables.map(arguments, function()
          return (copy - 1) % target.board.banks[c.bank_type].count
        end)
      end,
    }
  end
  return { kernel("send", { "port" }), kernel("receive", { "port", "last" }) }
end

---@type FpgaDesign
return {
  name = "beff",
  metric = "b_eff",
  unit = "GB/s",
  departures = {
    "there is one ring, in the order of the ranks: no random rings and no ping-pong",
    "b_eff is the mean over sizes from one byte to n, and a total over all FPGAs and replicas",
    "one FPGA sends to itself, through its host or over cables that are looped back",
  },

  parameters = function(target)
    local packet = links.packet_bytes({ link = "channels" }, target)
    return {
      links.parameter(target),
      design.replications_parameter(routing.CHANNELS),
      {
        "width",
        { packet > 0 and packet or 32 },
        also = tables.powers(8, 128),
        doc = "bytes in a cycle on one channel; messages are padded to whole words",
      },
      design.bank_type_parameter(target),
      {
        "n",
        { OFFICIAL_BYTES },
        also = tables.powers(1, LARGEST_BYTES),
        doc = "bytes of the largest message",
      },
    }
  end,

  constraints = tables.merge(links.constraints, {
    ["width is the bytes of the board's channels"] = function(c, target)
      local packet = links.packet_bytes(c, target)
      return packet == 0 or c.width == packet
    end,
    ["each replica has one of the four channels, at least"] = function(c)
      return c.link == "host" or c.replications <= routing.CHANNELS
    end,
  }),

  kernels = kernels,

  source = function(c, target)
    return fpga_dialect.render("fpga/beff.cl.in", kernels(c, target), c, target, {
      type = "ulong",
      word_values = model.lanes(c) * c.width // 8,
      packet_values = c.width // 8,
      outputs = links.outputs(c, model.lanes(c)),
    })
  end,

  files = links.files(function(_, target)
    return routing.ring(target.nodes)
  end),

  small = function(c)
    return tables.merge(c, { n = SMALL_BYTES })
  end,

  workload = function(c)
    local sizes = tables.powers(1, c.n)
    local rounds = tables.map(sizes, function(bytes)
      return model.rounds(c, bytes)
    end)
    local remark = ("b_eff is the mean over %d sizes, where HPCC FPGA has 21"):format(#sizes)
    return links.workload(c, {
      program = "beff-fpga",
      arguments = { width = c.width, lanes = model.lanes(c), rounds = table.concat(rounds, ",") },
      timed = {
        { metric = "b_eff" },
        { metric = "latency", unit = "us", better = "lower", unranked = true },
        { metric = "bandwidth", unranked = true },
      },
      seconds = 20 + 1e-5 * c.replications * c.n,
      remarks = { c.n ~= OFFICIAL_BYTES and remark or nil },
    })
  end,

  model = model,
}
