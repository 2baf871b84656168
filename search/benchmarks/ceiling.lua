-- The FMA peak as a limit: a rate above it is a fault in the kernel or the clock, not a record.
local kernel_problem = require("search.engine.kernel_problem")
local workloads = require("search.engine.workload")

local ceiling = {}

--- A rate may exceed the peak by this factor, since the CPU's clock changes between measurements.
local MARGIN = 1.1

--- The peak may have been timed while the machine was disturbed, so it is timed again before a
--- variant is blamed. A run on one core then counts its CPU time, which other load cannot spoil.
local RETRIES = { node = { "node", "node", "single", "node", "single" } }
RETRIES.single = { "single", "single", "single", "single", "single" }

---@param session Session
---@param fma KernelBenchmark
---@param goal Precision
---@param deadline number
---@param by_cpu_time? boolean
---@return Measurement
local function measure(session, fma, goal, deadline, by_cpu_time)
  local target =
    kernel_problem.target(fma, session.platform, { type = goal.type, mode = goal.mode, share = 0 })
  target.by_cpu_time = by_cpu_time
  local config = kernel_problem.guess(fma, target, {})
  return workloads.measure(session, fma, target, config, deadline)
end

---@param session Session
---@param fma KernelBenchmark
---@param goal Precision
---@return number rate In GFLOP/s. It is 0 while nothing is known.
local function known(session, fma, goal)
  local function seen(mode)
    return session.store:peak({ type = goal.type, mode = mode }, fma.backend) or 0
  end
  return math.max(
    seen(goal.mode),
    (goal.mode == "node" and #session.platform.machine.cpus or 1) * seen("single")
  )
end

--- The ceiling that a back end's FMA benchmark sets. Ranks together are held to the node's peak.
---@param fma KernelBenchmark
---@return Ceiling
function ceiling.of(fma)
  return function(session, asked, rate, deadline)
    local is_one_core = asked.mode == "single"
      or asked.mode == "star" and not fma.backend.has_device
    local goal = { type = asked.type, mode = is_one_core and "single" or "node" }
    if not rate then
      if known(session, fma, goal) == 0 then
        measure(session, fma, goal, deadline)
      end
      return nil
    end
    for _, mode in ipairs(RETRIES[goal.mode]) do
      local again = { type = goal.type, mode = fma.backend.has_device and "node" or mode }
      local result = rate > MARGIN * known(session, fma, goal)
        and measure(session, fma, again, deadline, again.mode == "single")
      if result and result.status ~= "ok" then
        local log = "the peak cannot be measured\n" .. (result.log or "")
        return { status = result.status, log = log }
      end
    end
    local format = "%.1f GFLOP/s is above this machine's peak of %.1f"
    return rate > MARGIN * known(session, fma, goal)
        and { status = "wrong", log = format:format(rate, known(session, fma, goal)) }
      or nil
  end
end

--- The ceiling of the C back end.
ceiling.exceeded = ceiling.of(require("search.benchmarks.fma.c"))

return ceiling
