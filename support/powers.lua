-- Powers of two. tables.powers lists them.
local powers = {}

--- The logarithm to base 2, rounded down. It is 0 below 2.
---@param n number
---@return integer
function powers.log2(n)
  return n >= 2 and 1 + powers.log2(n // 2) or 0
end

--- The largest power of two within a limit, or 1.
---@param limit number
---@return integer
function powers.within(limit)
  return 1 << powers.log2(limit)
end

--- Rounds a positive number down to its highest bits.
---@param n integer
---@param bits integer
---@return integer
function powers.truncated(n, bits)
  local shift = math.max(powers.log2(n) + 1 - bits, 0)
  return n >> shift << shift
end

return powers
