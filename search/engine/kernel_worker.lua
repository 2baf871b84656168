-- Measures one variant of a kernel benchmark: it is built, and given to a worker with a time limit.
local host = require("host")
local statistics = require("support.statistics")
local tables = require("support.tables")
local targets = require("search.engine.targets")
local trial = require("search.engine.trial")
local workloads = require("search.engine.workload")

local kernel_worker = {}

-- A variant counts as hung when it is slower than either of these.
local SLOWEST_FLOPS = 2e8 -- a core
local TIMES_THE_SLOWEST = 8 -- of those that passed

--- An OpenCL driver compiles within the trial.
local START_SECONDS = { c = 3, opencl = 20 }
local CROWDED_START_SECONDS = 8 -- unless variants have passed far sooner
local TIMES_THE_PEAK = 3 -- the time that any good variant stays within

--- The key in a session's `peaks`.
---@param backend? string
---@param goal {type: string?, mode: string}
---@return string
function kernel_worker.peak_key(backend, goal)
  return ("%s %s%s"):format(goal.type, goal.mode, backend and " " .. backend or "")
end

--- Until a variant has passed, a hung one cannot be told from a slow one soon enough for a short
--- budget. So it is cut, without a verdict, while there is time left to try another.
---@param target Target
---@param start number seconds
---@param quickest? number seconds that the peak allows
---@param deadline number
---@return number deadline
local function first_deadline(target, start, quickest, deadline)
  if target.pace or not quickest or deadline == math.huge then
    return deadline
  end
  local ample = math.max(start + TIMES_THE_PEAK * quickest, (deadline - host.now()) / 4)
  return math.min(deadline, host.now() + ample)
end

---@param session Session
---@param benchmark KernelBenchmark
---@param target Target
---@param workload Workload
---@param deadline number
---@return {timeout: number, deadline: number} limits
---@return number patience seconds that the slowest plausible variant would work
local function time_limits(session, benchmark, target, workload, deadline)
  local flops = workload.flops and workload.samples * workload.flops
  local cores = target.goal.mode == "star" and 1 or #target.cpus
  local patience = workload.seconds or flops / (SLOWEST_FLOPS * cores)
  local start = START_SECONDS[benchmark.backend or "c"]
  local peak = session.store.peaks[kernel_worker.peak_key(benchmark.backend, target.goal)]
  local quickest = flops and peak and flops / (peak * 1e9)
  local usual = target.pace and TIMES_THE_SLOWEST * target.pace * patience or math.huge
  local limits = {
    timeout = math.max(start + math.min(usual, patience), math.min(usual, CROWDED_START_SECONDS)),
    deadline = first_deadline(target, session.runner:timeout(start) or start, quickest, deadline),
  }
  return limits, patience
end

---@param runner Runner
---@param variant Variant
---@param deadline number
---@return Built
local function built(runner, variant, deadline)
  if variant.recipe then
    return runner.cache:build({ variant.recipe }, deadline)[1]
  end
  local path = variant.opencl and runner.cache:store(variant.opencl, ".cl")
  return { status = "ok", path = path or variant.library and variant.library.path }
end

---@param session Session
---@param benchmark KernelBenchmark
---@param target Target
---@param config Config
---@param deadline number
---@return Measurement
function kernel_worker.measure(session, benchmark, target, config, deadline)
  if benchmark.measure then
    return benchmark.measure(session, target, config, deadline)
  end
  local variant = benchmark.variant(config, target)
  local kernel = built(session.runner, variant, deadline)
  if kernel.status ~= "ok" then
    return kernel --[[@as Measurement]]
  elseif benchmark.ceiling then
    benchmark.ceiling(session, target.goal, nil, deadline)
  end
  local placed = targets.on_next_node(session.runner, target)
  local workload = benchmark.workload(config, placed)
  workload.env = tables.merge(workload.env or {}, variant.library and variant.library.env or {})
  local limits, patience = time_limits(session, benchmark, target, workload, deadline)
  local outcome, name = targets.start(session, workload, placed, kernel.path, limits)
  local result = trial.failure_of(outcome, limits.timeout, workloads.STATUSES)
    or workloads.read(outcome.stdout, workload)
  result.host = name
  if result.status ~= "ok" then
    return result
  elseif benchmark.is_peak then
    local key = kernel_worker.peak_key(benchmark.backend, target.goal)
    session.store.peaks[key] = math.max(session.store.peaks[key] or 0, result.score)
  end
  target.pace = math.max(target.pace or 0, outcome.seconds / patience)
  local sharing = target.goal.mode == "mpi" and (workload.nodes or target.nodes) or 1
  local highest = statistics.spread(result.details.rates)[2] / sharing
  return benchmark.ceiling and benchmark.ceiling(session, target.goal, highest, deadline) or result
end

return kernel_worker
