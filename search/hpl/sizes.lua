-- How large an HPL problem is, in memory and in time.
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
---@return integer
function sizes.filling(bytes, config)
  local n = hpl_memory.largest_n(bytes, config, sizes.memory)
  return n % config.nb <= n // 100 and n - n % config.nb or n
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
