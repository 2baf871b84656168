-- What the surrogate learns from: a bounded choice of the results, with ranks for figures. Ranks
-- make the model indifferent to units and outliers, and a failure simply ranks last.
local tables = require("support.tables")

local MAX_POINTS = 200

--- The leaders, and results spread evenly over the rest of the history.
---@param ledger Ledger
---@return Observation[]
local function chosen(ledger)
  local history = ledger.history
  if #history <= MAX_POINTS then
    return tables.join(history)
  end
  local leads = {}
  for _, leader in ipairs(ledger.leaders) do
    leads[leader] = true
  end
  local others, room = {}, MAX_POINTS - #ledger.leaders
  -- Of a long history, a part will do.
  for index = #history, 1, -(#history // (2 * MAX_POINTS) + 1) do
    others[#others + 1] = not leads[history[index]] and history[index] or nil
  end
  local observations, count = tables.join(ledger.leaders), math.min(room, #others)
  for index = 0, count - 1 do
    observations[#observations + 1] = others[index * #others // count + 1]
  end
  return observations
end

--- Tukey's approximation of the normal distribution's quantiles.
---@param share number
---@return number
local function normal_quantile(share)
  return 4.91 * (share ^ 0.14 - (1 - share) ^ 0.14)
end

---@param ledger Ledger
---@return Observation[] observations
---@return number[] targets normally distributed; equal merits get equal ones
return function(ledger)
  local observations = chosen(ledger)
  local merits, first_rank, target_of = tables.field(observations, "merit"), {}, {}
  table.sort(merits)
  for rank, merit in ipairs(merits) do
    first_rank[merit] = first_rank[merit] or rank
    target_of[merit] = normal_quantile((first_rank[merit] + rank - 1) / (2 * #merits))
  end
  return observations,
    tables.map(observations, function(observation)
      return target_of[observation.merit]
    end)
end
