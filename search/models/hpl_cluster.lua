-- The time of HPL on a cluster: for each panel, its factoring, its broadcast along the process rows,
-- the swap of rows down the process columns, and the update. The network has no contention but for
-- a node's own link, which its ranks share.
local tables = require("support.tables")

local hpl_cluster = {}

---@class ClusterModel
---@field node_gflops number in a large DGEMM
---@field nodes integer
---@field ranks_per_node integer a node's ranks are consecutive
---@field latency? number seconds, between nodes
---@field bandwidth? number bytes a second of one node, each way
---@field local_latency? number between the ranks of a node
---@field local_bandwidth? number of one pair of them
---@field panel_share? number of a rank's rate, at which it factors a panel
---@field accelerated? boolean GPUs update, while CPUs factor and communicate

---@class ClusterPrediction
---@field seconds number
---@field gflops number
---@field terms {update: number, panel: number, broadcast: number, swap: number} seconds; they overlap

--- A link of 100 Gbit/s.
hpl_cluster.defaults = {
  latency = 2e-6,
  bandwidth = 12e9,
  local_latency = 0.5e-6,
  local_bandwidth = 5e9,
  panel_share = 0.25,
}

local SAMPLES = 48 -- panels that stand for all
local DOUBLE_BYTES = 8

--- The NB at which the update runs at half its rate, since it passes over memory once a panel.
local HALF_RATE_NB = { cpu = 8, gpu = 32 }

--- How many process rows and columns a node has a part in. A configuration's node_p says it, for a
--- program that deals the grid out in tiles.
---@param config Config
---@param per_node integer
---@return number rows
---@return number columns
local function node_tile(config, per_node)
  if config.node_p then
    return config.node_p, per_node / config.node_p
  elseif config.pmap == 1 then
    return math.min(per_node, config.p), math.ceil(per_node / config.p)
  end
  return math.ceil(per_node / config.q), math.min(per_node, config.q)
end

--- One process row or column, as a node sees it.
---@class GridLine
---@field length integer ranks
---@field remote number the share of them that is on other nodes
---@field latency number
---@field local_byte number seconds for a byte within the node
---@field remote_byte number seconds for a byte over the link, which the node's other lines also use

---@param cluster ClusterModel with the defaults
---@param length integer
---@param here number ranks of the line on one node
---@param lines number on one node
---@return GridLine
local function grid_line(cluster, length, here, lines)
  local is_split = cluster.nodes > 1 and (here < length or cluster.ranks_per_node % length ~= 0)
  return {
    length = length,
    remote = is_split and math.max(1 - here / length, 0.5) or 0,
    latency = is_split and cluster.latency or cluster.local_latency,
    local_byte = 1 / cluster.local_bandwidth,
    remote_byte = is_split and lines / cluster.bandwidth or 0,
  }
end

--- A ring passes the panel on while the next ones are made, so one hop is all that it costs.
---@param row GridLine
---@param bytes number
---@return number seconds
local function broadcast_seconds(row, bytes)
  return row.length > 1 and row.latency + bytes * math.max(row.local_byte, row.remote_byte) or 0
end

--- The top rows are spread to where the pivots were, and the pivot rows are rolled round to all.
---@param column GridLine
---@param bytes number
---@return number seconds
local function swap_seconds(column, bytes)
  local others = (column.length - 1) / column.length
  local spread = math.max(others * column.local_byte, column.remote * column.remote_byte)
  local roll = others * math.max(column.local_byte, column.remote_byte)
  local messages = math.log(column.length, 2) + column.length - 1
  return messages * column.latency + bytes * (spread + roll)
end

--- Each of a panel's columns needs an exchange of two of its rows to find the pivot.
---@param column GridLine
---@param nb integer
---@return number seconds
local function pivot_seconds(column, nb)
  local byte = math.max(column.local_byte, column.remote_byte)
  return nb * math.log(column.length, 2) * (column.latency + 2 * nb * DOUBLE_BYTES * byte)
end

--- Look-ahead takes the panel off the path of all but its own process column. MPI moves data only
--- while a CPU waits in it, so messages are hidden only from a GPU.
---@param step table<string, number>
---@param config Config
---@param accelerated? boolean
---@return number seconds
local function step_seconds(step, config, accelerated)
  local chain = step.panel + step.broadcast + step.swap
  if accelerated then
    return math.max(step.update, chain)
  elseif config.depth == 0 then
    return step.update + chain
  end
  return math.max(step.update + step.broadcast + step.swap + step.panel / config.q, chain)
end

---@param config Config n, nb, p and q; pmap, depth and node_p where it has them
---@param model ClusterModel
---@return ClusterPrediction
function hpl_cluster.predict(config, model)
  local cluster = tables.merge(hpl_cluster.defaults, model)
  local n, nb = config.n + 0.0, math.min(config.nb, config.n)
  local tile_rows, tile_columns = node_tile(config, cluster.ranks_per_node)
  local row = grid_line(cluster, config.q, tile_columns, tile_rows)
  local column = grid_line(cluster, config.p, tile_rows, tile_columns)
  local rate = cluster.node_gflops * 1e9 / cluster.ranks_per_node
  local update_rate = rate * nb / (nb + HALF_RATE_NB[cluster.accelerated and "gpu" or "cpu"])
  local pivots = pivot_seconds(column, nb)
  local seconds, terms, weight = 0, {}, n / nb / SAMPLES
  for sample = 1, SAMPLES do
    -- Blocks are dealt whole, and all wait for the rank that has most: half a block more, on average.
    local left = n * (sample - 0.5) / SAMPLES
    local rows = left / config.p + nb * (1 - 1 / config.p) / 2
    local columns = left / config.q + nb * (1 - 1 / config.q) / 2
    local step = {
      update = (2 * rows + nb) * columns * nb / update_rate,
      panel = rows * nb * nb / (rate * cluster.panel_share) + pivots,
      broadcast = broadcast_seconds(row, DOUBLE_BYTES * rows * nb),
      swap = swap_seconds(column, DOUBLE_BYTES * columns * nb),
    }
    seconds = seconds + weight * step_seconds(step, config, cluster.accelerated)
    for name, time in pairs(step) do
      terms[name] = (terms[name] or 0) + weight * time
    end
  end
  return { seconds = seconds, gflops = (2 / 3 * n ^ 3 + 1.5 * n ^ 2) / seconds / 1e9, terms = terms }
end

return hpl_cluster
