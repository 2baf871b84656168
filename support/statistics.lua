-- Medians, means and spreads of measurements.
local statistics = {}

---@param values number[] not empty
---@return number
function statistics.median(values)
  local sorted = table.move(values, 1, #values, 1, {})
  table.sort(sorted)
  return (sorted[(#sorted + 1) // 2] + sorted[#sorted // 2 + 1]) / 2
end

---@param values number[] not empty
---@return number[] spread the least and the greatest
function statistics.spread(values)
  return { math.min(table.unpack(values)), math.max(table.unpack(values)) }
end

---@param values number[] not empty
---@return number mean
---@return number standard_error of the mean; 0 for one value
function statistics.mean_and_error(values)
  local sum = 0
  for _, value in ipairs(values) do
    sum = sum + value
  end
  local mean, squares = sum / #values, 0
  for _, value in ipairs(values) do
    squares = squares + (value - mean) ^ 2
  end
  return mean, math.sqrt(squares / math.max(#values - 1, 1) / #values)
end

--- The rate of doing equal amounts of work at each of these rates.
---@param rates number[] not empty, and positive
---@return number
function statistics.harmonic_mean(rates)
  local time = 0 -- The unit is the first rate's time, so that a lone rate comes back exactly.
  for _, rate in ipairs(rates) do
    time = time + rates[1] / rate
  end
  return rates[1] * (#rates / time)
end

return statistics
