-- The rate of a binary at a size that it was not run at. Nothing can be sampled inside it, so the
-- interval is wide: from below the measured rate up to what a perfect update would allow.
local NEAR, NEAR_ERROR, FAR_ERROR = 0.1, 0.05, 0.15

--- HPL's time is a cubic term at the rate of its GEMM, and a square term that fades as N grows.
---@param standing Standing
---@param n integer
---@param limit number the rate of the cubic term
---@return number
local function rate_towards(standing, n, limit)
  return limit / (1 + (limit / standing.value - 1) * standing.config.n / n)
end

---@param standing Standing its configuration has n
---@param n integer
---@param ceiling {rate: number?, is_at_hand: boolean?} of GEMM or FMA; it can use that GEMM
---@return Prediction
return function(standing, n, ceiling)
  local measured, low, high = standing.value, standing.spread[1], standing.spread[2]
  -- A binary that has beaten the limit is evidently not bound by it.
  local limit = math.max(ceiling.rate or 0, measured)
  if math.abs(n / standing.config.n - 1) < NEAR then
    local spread = { low * (1 - NEAR_ERROR), math.min(high * (1 + NEAR_ERROR), limit) }
    return { value = measured, spread = spread, method = "complete solves of nearly that size" }
  end
  local towards = rate_towards(standing, n, limit)
  local value, how = measured, " alone"
  if towards < measured then
    value, how = (measured + towards) / 2, ", lowered for the smaller size"
  elseif ceiling.is_at_hand then
    value, how = (measured + towards) / 2, ", raised halfway towards that of GEMM"
  end
  return {
    value = value,
    spread = { math.min(low, towards) * (1 - FAR_ERROR), math.max(towards, measured) },
    method = ("the rate at N = %d%s"):format(standing.config.n, how),
  }
end
