-- Whether new runs bear out a row's figure.
local statistics = require("support.statistics")
local tables = require("support.tables")

local verdict = {}

---@class Leniency
---@field given? number by --tolerance
---@field noise number that the tune met on this machine

local LEAST_TOLERANCE = 0.05

--- However noisy the machine, a gross loss must show.
local MOST_NOISE = 0.25

---@param spread number[]
---@return number
local function width(spread)
  return spread[2] / spread[1] - 1
end

--- The greatest drift of a search's reference, or the usual width of a spread if that is more.
---@param rows Row[] of a tune
---@return number
function verdict.noise(rows)
  local widths = tables.map(rows, function(row)
    return row.basis == "measured" and row.runs > 1 and width(row.spread) or nil
  end)
  local drifts = tables.field(tables.field(rows, "drift"), "change")
  return math.max(widths[1] and statistics.median(widths) or 0, table.unpack(drifts))
end

--- Without a quarter of the runs at each end, so that one disturbance excuses nothing.
---@param values number[]
---@return number
local function scatter(values)
  local sorted, outer = tables.join(values), math.max(#values // 4, 1)
  table.sort(sorted)
  return #sorted > 2 * outer and width({ sorted[1 + outer], sorted[#sorted - outer] }) or 0
end

--- How much worse than the row's figure the new median may be, and whether it is within that.
---@param row Row
---@param values number[] not empty
---@param leniency Leniency
---@return {holds: boolean, tolerance: number, limit: number}
function verdict.of(row, values, leniency)
  local sign = row.better == "lower" and 1 or -1
  local noise = math.max(leniency.noise, width(row.spread), scatter(values), LEAST_TOLERANCE)
  local tolerance = leniency.given or math.min(noise, MOST_NOISE)
  local limit = row.value * (1 + sign * tolerance)
  local holds = sign * (statistics.median(values) - limit) <= 0
  return { holds = holds, tolerance = tolerance, limit = limit }
end

return verdict
