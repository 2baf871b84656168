-- The time of a message between two cards.
local link = {}

--- Every card has a way through its host to itself, and the network is taken to keep up.
---@param board Board
---@param bytes number
---@return number seconds
function link.through_host(board, bytes)
  return 1e-6 * board.host.latency_us + bytes / (1e9 * board.host.gbs)
end

--- A kernel moves at most a packet in each of its own cycles.
---@param board Board
---@param packets number on one channel
---@param hops integer cards on the way pass a packet on as it comes
---@param fmax_mhz number
---@return number seconds
function link.over_channel(board, packets, hops, fmax_mhz)
  local channels = assert(board.channels)
  return 1e-9 * hops * channels.latency_ns + packets / (1e6 * math.min(fmax_mhz, channels.mhz))
end

return link
