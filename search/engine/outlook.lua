-- Moves time to where it can still gain. What a search found in the later half of its trials is
-- the estimate of what as many again would find.
local outlook = {}

local FEWEST_TRIALS = 24 -- that say anything
local SETTLED_BELOW, GAINING_ABOVE = 1.005, 1.03

--- The best of all the trials over the best of the earlier half.
---@param merits number[] in order
---@return number
local function recent_gain(merits)
  local earlier, all = 0, 0
  for index, merit in ipairs(merits) do
    all = math.max(all, merit)
    earlier = index <= #merits // 2 and all or earlier
  end
  return earlier > 0 and all / earlier or math.huge
end

--- When a search with these results should end.
---@param merits number[] in order
---@param limits SearchLimits
---@return number
function outlook.finish(merits, limits)
  local gain = limits.stretch and #merits >= FEWEST_TRIALS and recent_gain(merits)
  if gain and gain < SETTLED_BELOW then
    return limits.finish - limits.stretch
  elseif gain and gain > GAINING_ABOVE then
    return math.max(limits.finish, math.min(limits.finish + limits.stretch, limits.latest))
  end
  return limits.finish
end

return outlook
