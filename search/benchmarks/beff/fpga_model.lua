-- templates/fpga/beff.cl.in: for each size, rounds of one message from every replica.
local fabric = require("search.backends.fpga.fabric")
local link = require("search.backends.fpga.link_model")
local tables = require("support.tables")

local model = {}

local HOST_ROUNDS, MOST_ROUNDS, ROUNDS_OF_LARGEST = 16, 1 << 16, 256

--- The channels of a replica. Of the four, two lead each way round the ring.
---@param c Config
---@return integer
function model.lanes(c)
  return c.link == "channels" and c.replications <= 2 and 2 or 1
end

--- Cards do not start together, and over channels only many rounds hide that.
---@param c Config
---@param bytes integer of a message
---@return integer
function model.rounds(c, bytes)
  if c.link == "host" then
    return HOST_ROUNDS
  end
  return math.min(math.max(HOST_ROUNDS, c.n // 16), MOST_ROUNDS, ROUNDS_OF_LARGEST * c.n // bytes)
end

--- Each takes an iteration of the sender, and one of the receiver.
---@param c Config
---@param bytes integer of a message
---@return integer
local function words_in(c, bytes)
  return math.ceil(bytes / (model.lanes(c) * c.width))
end

---@param c Config
---@param target FpgaTarget
---@return FpgaWork
function model.work(c, target)
  local words = 0
  for _, bytes in ipairs(tables.powers(1, c.n)) do
    words = words + model.rounds(c, bytes) * words_in(c, bytes)
  end
  local units = 2 * c.replications * target.nodes
  return { iterations = units * words, multiply_adds = 0, busiest = words }
end

---@param c Config
---@param target FpgaTarget
---@return FpgaResources
function model.resources(c, target)
  local bits, is_host = 8 * model.lanes(c) * c.width, c.link == "host"
  local ports = is_host and target.board.vendor == "intel" and 2 or 1
  local senders = fabric.replicas(c, target, { port = is_host and 1 or 0, switch = 2 * bits })
  local receivers = fabric.replicas(c, target, { port = ports, switch = 4 * bits })
  local banks = math.min(c.replications, target.board.banks[c.bank_type].count)
  local bytes = math.max(c.n, bits // 8) * (is_host and 2 * HOST_ROUNDS + 1 or 1)
  return {
    units = tables.join(senders, receivers),
    banks = banks,
    memory_bytes = c.replications * bytes,
    bank_bytes = math.ceil(c.replications / banks) * bytes,
  }
end

--- Replicas have channels of their own, but take turns on the way through the host.
---@param c Config
---@param target FpgaTarget
---@param fmax_mhz number
---@return FpgaRate
function model.rate(c, target, fmax_mhz)
  local sizes, board, sum = tables.powers(1, c.n), target.board, 0
  for _, bytes in ipairs(sizes) do
    local words = words_in(c, bytes)
    if c.link == "host" then
      sum = sum + bytes / link.through_host(board, words * c.width)
    else
      sum = sum + c.replications * bytes / link.over_channel(board, words, 1, fmax_mhz)
    end
  end
  local is_slow = c.link == "channels" and fmax_mhz < board.channels.mhz
  return { value = 1e-9 * target.nodes * sum / #sizes, limit = is_slow and "clock" or c.link }
end

return model
