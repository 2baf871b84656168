-- Whether new runs bear out a row's figure.
local statistics = require("support.statistics")

local verdict = {}

verdict.DEFAULT_TOLERANCE = 0.2

--- One disturbed run in a tune must not excuse any loss later.
local WIDEST_SPREAD = 0.25

--- The worst figure that still holds.
---@param row Row
---@param tolerance number
---@return number
function verdict.limit(row, tolerance)
  local sign, worst = -1, row.spread[1]
  if row.better == "lower" then
    sign, worst = 1, row.spread[2]
  end
  local own = math.min(sign * (worst / row.value - 1), WIDEST_SPREAD)
  return row.value * (1 + sign * math.max(own, tolerance))
end

---@param row Row
---@param values number[] not empty
---@param tolerance number
---@return boolean
function verdict.holds(row, values, tolerance)
  local median, limit = statistics.median(values), verdict.limit(row, tolerance)
  if row.better == "lower" then
    return median <= limit
  end
  return median >= limit
end

return verdict
