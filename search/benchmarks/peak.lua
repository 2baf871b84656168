-- The FMA peak as a limit: a rate above it is a fault in the kernel or the clock, not a record.
local fma = require("search.benchmarks.fma")
local kernel_problem = require("search.engine.kernel_problem")

local peak = {}

--- The clock moves between one measurement and the next.
local MARGIN = 1.1

--- The peak may have been timed while the machine was disturbed, so it is timed again before a
--- variant is blamed. One busy core holds back a run on all of them, but seldom a run on one.
local RETRIES = { node = { "node", "node", "single", "node", "single" } }
RETRIES.single = { "single", "single", "single", "single", "single" }

---@param session Session
---@param element "double"|"float"
---@param mode "single"|"node"
---@param deadline number
---@return Measurement
local function measure(session, element, mode, deadline)
  local target = kernel_problem.target(session, { type = element, mode = mode, share = 0 })
  local config = kernel_problem.space(fma, target, {}):nearest(fma.guesses(target)[1]) or {}
  return kernel_problem.measure(session, fma, target, config, deadline)
end

---@param session Session
---@param goal {type: string, mode: string}
---@return number GFLOP/s 0 while nothing is known
local function known(session, goal)
  local cores = goal.mode == "node" and #session.machine.cpus or 1
  local one_core = session.peaks[goal.type .. " single"] or 0
  return math.max(session.peaks[goal.type .. " " .. goal.mode] or 0, cores * one_core)
end

--- The failure that this rate amounts to, if it does.
---@param session Session
---@param goal {type: "double"|"float", mode: "single"|"node"}
---@param rate number
---@param deadline number
---@return Measurement?
function peak.exceeded(session, goal, rate, deadline)
  for _, mode in ipairs(RETRIES[goal.mode]) do
    local result = rate > MARGIN * known(session, goal)
      and measure(session, goal.type, mode, deadline)
    if result and result.status ~= "ok" then
      return { status = result.status, log = "the peak cannot be measured\n" .. (result.log or "") }
    end
  end
  local format = "%.1f GFLOP/s is above this machine's peak of %.1f"
  return rate > MARGIN * known(session, goal)
      and { status = "wrong", log = format:format(rate, known(session, goal)) }
    or nil
end

return peak
