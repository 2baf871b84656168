-- How large an HPL problem is, in memory and in time.
local gpu_hpl = require("search.hpl.gpu_hpl")
local hpl_memory = require("search.models.hpl_memory")
local tables = require("support.tables")

local sizes = {}

--- The emitted HPL.dat must fit whichever binary runs it.
---@param config Config with n
---@return number bytes
function sizes.memory(config)
  return math.max(hpl_memory.netlib(config), hpl_memory.builtin(config))
end

--- The N that fills this much memory: whole blocks, where rounding down costs little.
---@param bytes number
---@param config Config
---@param need? fun(config: Config): number in place of sizes.memory
---@return integer
function sizes.filling(bytes, config, need)
  local n = hpl_memory.largest_n(bytes, config, need or sizes.memory)
  return n % config.nb <= n // 100 and n - n % config.nb or n
end

--- What --memory is a share of, on one node, and its default.
---@param context Context
---@return integer? bytes
---@return string share
function sizes.room(context)
  local smallest, gpus = context.cluster.memory_bytes, context.request.gpus
  if gpus then
    return gpu_hpl.memory(tables.merge(context.machine, { memory_bytes = smallest }), gpus)
  end
  return smallest, "80%"
end

--- The bytes that a test takes of one node, at most. No node can borrow from another.
---@param context Context
---@return fun(config: Config): number
function sizes.of_a_node(context)
  local nodes = #context.cluster.nodes
  return function(config)
    if context.request.gpus then
      return gpu_hpl.need(config) / nodes
    end
    return nodes == 1 and sizes.memory(config)
      or (sizes.memory(config) + hpl_memory.unevenness(config)) / nodes
  end
end

--- The N that fills --memory on every node.
---@param context Context
---@param config Config
---@return integer
function sizes.emitted(context, config)
  local request = context.request
  return request.gpus and gpu_hpl.filling(request.memory * #context.cluster.nodes, config)
    or sizes.filling(request.memory, config, sizes.of_a_node(context))
end

--- HPL's own count.
---@param n integer
---@return number
function sizes.flops(n)
  return 2 / 3 * n ^ 3 + 1.5 * n ^ 2
end

---@param n integer
---@param rate number GFLOP/s
---@return number
function sizes.seconds(n, rate)
  return sizes.flops(n) / (rate * 1e9)
end

--- A round N whose solve takes about this long.
---@param seconds number
---@param rate number GFLOP/s
---@return integer
function sizes.lasting(seconds, rate)
  local n = math.floor((math.max(seconds, 0) * rate * 1.5e9) ^ (1 / 3))
  return math.max(n // 100 * 100, 300)
end

---@param config Config
---@param n integer
---@return Config
function sizes.with_n(config, n)
  return tables.merge(config, { n = n })
end

return sizes
