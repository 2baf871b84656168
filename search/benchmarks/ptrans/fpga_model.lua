-- templates/fpga/ptrans.cl.in. Over channels its two kernels and the link work at once; through
-- the host they follow each other.
local fabric = require("search.backends.fpga.fabric")
local link = require("search.backends.fpga.link_model")
local tables = require("support.tables")

local model = {}

--- The first card has the most. runtime/hpcc/ptrans/fpga_blocks.c deals two to each in a round.
---@param c Config
---@param cards integer
---@return integer
local function most_blocks(c, cards)
  local side, second_turn = c.n // c.block_size, math.max(cards // 2 * 2, 1)
  local rounds, rest = side * side // (2 * cards), side * side % (2 * cards)
  return 2 * rounds + (rest > 0 and 1 or 0) + (rest > second_turn and 1 or 0)
end

--- Of a replica's two kernels. The sender loads a block while it sends the last, so it ends one
--- block late.
---@param c Config
---@param blocks integer
---@return integer sending
---@return integer adding
local function iterations(c, blocks)
  local words = c.block_size * c.block_size // c.width
  return (blocks + 1) * words, blocks * words
end

--- Of that card's first replica.
---@param c Config
---@param target FpgaTarget
---@return integer blocks
local function largest_share(c, target)
  return math.ceil(most_blocks(c, target.nodes) / c.replications)
end

---@param c Config
---@param target FpgaTarget
---@return FpgaWork
function model.work(c, target)
  local senders, late = target.nodes * c.replications, iterations(c, 0)
  return {
    iterations = 2 * c.n * c.n // c.width + senders * late,
    multiply_adds = c.n * c.n,
    busiest = (iterations(c, largest_share(c, target))),
  }
end

---@param c Config
---@param target FpgaTarget
---@return FpgaResources
function model.resources(c, target)
  local is_host, element = c.link == "host", fabric.bytes(c, 1)
  local function ports(own)
    return target.board.vendor == "xilinx" and 1 or own + (is_host and 1 or 0)
  end
  local senders = fabric.replicas(c, target, {
    port = ports(1),
    switch = 2 * 8 * element * c.width * math.log(c.width, 2), -- two rotations
    memories = { { count = c.width, depth = 2 * c.block_size ^ 2 / c.width, bytes = element } },
  })
  local adders = fabric.replicas(c, target, { type = c.type, add = c.width, port = ports(2) })
  local buffers = is_host and 5 or 3 -- A, B, C, and the messages out and in
  local bytes = buffers * fabric.bytes(c, largest_share(c, target) * c.block_size ^ 2)
  return {
    units = tables.join(senders, adders),
    banks = c.replications,
    memory_bytes = c.replications * bytes,
  }
end

---@param c Config
---@param target FpgaTarget
---@param fmax_mhz number
---@return FpgaRate
function model.rate(c, target, fmax_mhz)
  local board, hertz = target.board, 1e6 * fmax_mhz / fabric.word_cycles(c, c.width)
  local sending, adding = iterations(c, largest_share(c, target))
  local idle = largest_share(c, target) * fabric.FILL_CYCLES / (1e6 * fmax_mhz) -- between blocks
  local pass = fabric.bytes(c, adding * c.width) / fabric.bank_rate(c, target)
  local seconds, limit
  if c.link == "host" then
    local bytes = fabric.bytes(c, most_blocks(c, target.nodes) * c.block_size ^ 2)
    local kernels = math.max(sending / hertz, 2 * pass) + math.max(adding / hertz, 3 * pass)
    local messages = c.replications * link.through_host(board, bytes / c.replications)
    seconds = kernels + messages
    limit = messages > kernels and "host" or 3 * pass > adding / hertz and "memory" or "clock"
  else
    local times = {
      channels = link.over_channel(board, adding, 1, board.channels.mhz),
      clock = adding / hertz,
      memory = 3 * pass,
    }
    limit = tables.ranked(tables.keys(times), function(name)
      return times[name]
    end)[1]
    seconds = (sending - adding) / hertz + times[limit]
  end
  return { value = 1e-9 * c.n * c.n / (idle + seconds), limit = limit }
end

return model
