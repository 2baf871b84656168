-- What the FPGA designs that communicate declare alike: the parameter `link`, and what it needs.
local fpga_routing = require("search.backends.fpga.routing_files")
local routing = require("search.backends.fpga.routing")
local tables = require("support.tables")

local links = {}

---@param target FpgaTarget
---@return boolean
local function has_channels(target)
  local channels = target.board.channels
  return channels ~= nil
    and channels.count >= routing.CHANNELS
    and tables.index(tables.powers(8, 128), channels.bytes) ~= nil
end

--- Channels can always be asked for, so that a constraint says why they cannot be had.
---@param target FpgaTarget
---@return Parameter
function links.parameter(target)
  local is_usable = target.dialect == "intel" and has_channels(target)
  return {
    "link",
    { "host", is_usable and "channels" or nil },
    also = { "channels" },
    doc = "through the hosts by PCIe and MPI, or from card to card by Intel's external channels",
  }
end

links.constraints = {
  ["external channels are Intel's, so other back ends need link=host"] = function(c, target)
    return c.link == "host" or target.dialect == "intel"
  end,
  ["link=channels needs a board with four external channels of 8 to 128 bytes"] = function(
    c,
    target
  )
    return c.link == "host" or target.dialect ~= "intel" or has_channels(target)
  end,
}

--- Of what a channel moves at once; 0 where none is used.
---@param c Config
---@param target FpgaTarget
---@return integer
function links.packet_bytes(c, target)
  return c.link == "channels" and has_channels(target) and target.board.channels.bytes or 0
end

--- For each replica, the channels that it sends on; none through the host.
---@param c Config
---@param lanes integer channels of each
---@return integer[][]
function links.outputs(c, lanes)
  return tables.map(tables.range(0, c.replications - 1), function(replica)
    return c.link == "channels" and routing.lanes(replica, lanes) or {}
  end)
end

--- A design's `files`.
---@param routing_of fun(config: Config, target: FpgaTarget): Routing
---@return fun(config: Config, target: FpgaTarget): table<string, string>
function links.files(routing_of)
  return function(c, target)
    return c.link == "channels" and fpga_routing.files(routing_of(c, target)) or {}
  end
end

--- Always under MPI, since even one card talks to itself.
---@param c Config
---@param workload table the design's own fields of a Workload
---@return Workload
function links.workload(c, workload)
  local arguments = { link = c.link, routing = fpga_routing.FILE, replications = c.replications }
  return tables.merge(workload, {
    arguments = tables.merge(arguments, workload.arguments, { n = c.n }),
    samples = 3,
    ranks = {},
  })
end

--- Orders of matrices that keep a card's part the same on any number of them, the largest first.
---@param order integer on one card
---@param target FpgaTarget
---@return Parameter
function links.order_parameter(order, target)
  local sizes = tables.map({ 1, 2, 4, 8 }, function(divisor)
    return math.floor(order * math.sqrt(target.nodes) / divisor) // 1024 * 1024
  end)
  return { "n", sizes, range = { 4, 1 << 22 }, doc = "order, a multiple of block_size" }
end

return links
