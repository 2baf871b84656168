-- LINPACK without pivoting on a torus of FPGAs.
local design = require("search.backends.fpga.design")
local fabric = require("search.backends.fpga.fabric")
local fpga_dialect = require("search.backends.fpga.dialect")
local grids = require("support.grids")
local links = require("search.backends.fpga.links")
local model = require("search.benchmarks.hpl.fpga_model")
local routing = require("search.backends.fpga.routing")
local tables = require("support.tables")

local SEARCHED_GRIDS, SEARCHED_REPLICATIONS = 3, 12
local SLOWEST_FLOPS, SLOWEST_ELEMENTS_A_SECOND = 1e10, 1e6 -- of a card, and of its host

--- Half the block doubles the traffic to the matrix's one bank and the host's steps, whose waits
--- the bound leaves out. So a block has to beat one of twice its side by this factor.
local SMALLER_BLOCK_MARGIN = 1.1

---@param c Config
---@param target FpgaTarget
---@return FpgaKernel[]
local function kernels(c, target)
  local spelled = { "link", "type", "block_size", "register_block" }
  local panels = model.banks(c, target) - 1
  local function kernel(role, copies, first_argument)
    return {
      role = role,
      name = design.kernel_name("hpl_" .. role, c, spelled),
      copies = copies,
      arguments = { first_argument, "panels" },
      banks = function()
        return { 0, panels }
      end,
    }
  end
  return tables.join(
    { kernel("factor", 1, "matrix"), kernel("multiply", c.replications, "matrix") },
    c.link == "channels" and { kernel("across", 1, "port"), kernel("down", 1, "port") } or {}
  )
end

---@type FpgaDesign
return {
  name = "hpl",
  metric = "lu",
  unit = "GFLOP/s",
  departures = {
    design.FLOAT_BY_DEFAULT,
    "there is no pivoting: the matrix is diagonally dominant, and lies in the cards' memory",
    "the triangular solves run on the hosts, untimed, so the rate counts only 2/3 n^3 operations",
  },

  parameters = function(target)
    local heights = tables.field(grids.of(target.nodes), 1)
    return {
      links.parameter(target),
      design.replications_parameter(SEARCHED_REPLICATIONS),
      {
        "block_size",
        { 256, 128, 512, 1024 },
        also = tables.powers(4, 2048),
        doc = "side of the blocks on chip",
      },
      {
        "register_block",
        { 8, 4, 2 },
        also = { 16 },
        doc = "side of the product made in a cycle, and the values moved in one",
      },
      { "p", tables.first(heights, SEARCHED_GRIDS), also = heights, doc = "rows of the torus" },
      design.bank_type_parameter(target),
      design.type_parameter(),
      links.order_parameter(24576, target),
    }
  end,

  constraints = tables.merge(links.constraints, {
    ["n is a multiple of block_size"] = function(c)
      return c.n % c.block_size == 0
    end,
    ["block_size is at least twice register_block"] = function(c)
      return c.block_size >= 2 * c.register_block
    end,
    ["a block fills a channel's word"] = function(c, target)
      return fabric.bytes(c, c.block_size ^ 2) >= links.packet_bytes(c, target)
    end,
  }),

  kernels = kernels,

  source = function(c, target)
    -- One binary serves every torus.
    local own = tables.merge(c)
    own.p = nil
    return fpga_dialect.render("fpga/hpl.cl.in", kernels(c, target), own, target, {
      word_values = c.register_block,
      packet_values = links.packet_bytes(c, target) // fabric.bytes(c, 1),
      outputs = { { 0 }, { 2 } },
    })
  end,

  files = links.files(function(c, target)
    return routing.torus(c.p, target.nodes // c.p)
  end),

  -- Every card factors a block and sends a panel, and every replica of one has a block to update.
  -- The target may have fewer cards than the configuration was chosen for.
  small = function(c, target)
    local p = target.nodes % c.p == 0 and c.p or grids.of(target.nodes)[1][1]
    local busy = math.ceil(math.sqrt(c.replications * target.nodes))
    local side = math.max(2, p, target.nodes // p, busy)
    return tables.merge(c, { n = (side + 1) * c.block_size, p = p })
  end,

  workload = function(c, target)
    local seconds = c.n ^ 3 / SLOWEST_FLOPS + c.n ^ 2 / SLOWEST_ELEMENTS_A_SECOND
    return links.workload(c, {
      program = "hpl-fpga",
      arguments = {
        type = c.type,
        block_size = c.block_size,
        p = c.p,
        q = target.nodes // c.p,
        packet_bytes = links.packet_bytes(c, target),
      },
      timed = { { metric = "lu", shape = { c.n, c.n } } },
      seconds = 20 + seconds / target.nodes,
    })
  end,

  model = model,

  trust = function(c)
    return SMALLER_BLOCK_MARGIN ^ math.log(c.block_size, 2)
  end,
}
