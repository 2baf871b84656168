-- The FMA peak as a limit: a rate above it is a fault in the kernel or the clock, not a record.
local fma = require("search.benchmarks.fma")
local kernel_problem = require("search.engine.kernel_problem")

local peak = {}

--- The clock moves between one measurement and the next, and the peak may have been timed while
--- the machine was disturbed, so it is timed again before a variant is blamed.
local MARGIN, ATTEMPTS = 1.1, 5

---@param session Session
---@param goal {type: string, mode: string}
---@param deadline number
---@return Measurement
local function measure(session, goal, deadline)
  local target = kernel_problem.target(session, goal --[[@as Goal]])
  local config = kernel_problem.space(fma, target, {}):nearest(fma.guesses(target)[1]) or {}
  local result = kernel_problem.measure(session, fma, target, config, deadline)
  local key = goal.type .. " " .. goal.mode
  session.peaks[key] = math.max(session.peaks[key] or 0, result.score or 0)
  return result
end

--- The failure that this rate amounts to, if it does.
---@param session Session
---@param goal {type: string, mode: string}
---@param rate number
---@param deadline number
---@return Measurement?
function peak.exceeded(session, goal, rate, deadline)
  local key = goal.type .. " " .. goal.mode
  for attempt = 0, ATTEMPTS do
    if rate <= MARGIN * (session.peaks[key] or 0) then
      return nil
    end
    local result = attempt < ATTEMPTS and measure(session, goal, deadline)
    if result and result.status ~= "ok" then
      return { status = result.status, log = "the peak cannot be measured\n" .. (result.log or "") }
    end
  end
  local format = "%.1f GFLOP/s is above this machine's peak of %.1f"
  return { status = "wrong", log = format:format(rate, session.peaks[key]) }
end

return peak
