-- Makes a Problem of a kernel benchmark's file: its variants are built and given to the worker.
local Space = require("search.engine.space")
local environment = require("generator.environment")
local host = require("host")
local statistics = require("support.statistics")
local tables = require("support.tables")
local trial = require("search.engine.trial")

local kernel_problem = {}

--- One search of a benchmark.
---@class Goal
---@field type "double"|"float"
---@field mode "single"|"node"
---@field share number of the benchmark's time
---@field trials? integer more than this many would gain nothing

--- What a benchmark's functions and constraints are told.
---@class Target
---@field machine Machine
---@field tools Tools
---@field goal Goal
---@field cpus integer[]
---@field isa? string pinned by the user
---@field pace? number seconds for a flop, of the slowest variant that has passed
---@field any_cpu? boolean the variant will only be written out, so it need not run here

--- Either a recipe, or a library that is already there.
---@class Variant
---@field recipe? Recipe
---@field library? BlasLibrary

---@class Workload
---@field timed {metric: string, shape: integer[]}[] each gives a row
---@field checked? integer[][]
---@field samples integer
---@field sample_seconds number
---@field flops number of one sample of everything, at least

---@class KernelBenchmark
---@field name string
---@field share number of the budget
---@field goals Goal[] the headline first
---@field parameters fun(target: Target): Parameter[]
---@field constraints table<string, fun(config: Config, target: Target): boolean>
---@field canonical? fun(config: Config): Config
---@field guesses fun(target: Target, earlier: Found?): Config[] `earlier` is of the same type
---@field variant fun(config: Config, target: Target): Variant
---@field workload fun(config: Config, target: Target): Workload
---@field ceiling? fun(session: Session, goal: Goal, rate: number, deadline: number): Measurement?
---@field is_peak? boolean its rates are the limit for all others
---@field details? fun(found: Found, target: Target): table more fields for the first row
---@field library? string the name that the best generated variant of the headline goal is given

local WORKER_STATUSES = { [3] = "wrong", [4] = "memory" }

-- A variant counts as hung when it is slower than either of these.
local SLOWEST_FLOPS = 2e8 -- a core
local TIMES_THE_SLOWEST = 8 -- of those that passed

local START_SECONDS = 3
local TIMES_THE_PEAK = 3 -- the time that any good variant stays within

---@param context {machine: Machine, tools: Tools}
---@param goal Goal
---@return Target
function kernel_problem.target(context, goal)
  local cpus = context.machine.cpus
  -- The first CPU takes most of the system's interrupts.
  cpus = goal.mode == "single" and { cpus[#cpus] } or cpus
  return { machine = context.machine, tools = context.tools, goal = goal, cpus = cpus }
end

---@param benchmark KernelBenchmark
---@param target Target
---@param pins Pins
---@return Space
function kernel_problem.space(benchmark, target, pins)
  local declaration = tables.merge(benchmark, { parameters = benchmark.parameters(target) })
  return Space.new(declaration, target, tables.merge(pins, { type = { target.goal.type } }))
end

---@param workload Workload
---@return string[]
local function workload_options(workload)
  local options = { "-n", tostring(workload.samples), "-s", tostring(workload.sample_seconds) }
  for _, shape in ipairs(workload.checked or {}) do
    options = tables.join(options, { "-c", table.concat(shape, ",") })
  end
  for _, timed in ipairs(workload.timed) do
    options = tables.join(options, { "-t", table.concat(timed.shape, ",") })
  end
  return options
end

--- A disturbance only ever slows a sample, so the search ranks by the fastest. Rows never do.
---@param output string
---@param workload Workload
---@return Measurement
local function read_rates(output, workload)
  local medians, fastest = {}, {}
  for index in ipairs(workload.timed) do
    local samples = {}
    for word in output:gmatch("rate " .. index .. " (%S+)\n") do
      local rate = tonumber(word)
      samples[#samples + 1] = rate and rate > 0 and rate < math.huge and rate or nil
    end
    if #samples ~= workload.samples then
      return { status = "crash", log = "the worker ended without its figures\n" .. output }
    end
    medians[index], fastest[index] = statistics.median(samples), statistics.spread(samples)[2]
  end
  return {
    status = "ok",
    value = statistics.harmonic_mean(medians),
    score = statistics.harmonic_mean(fastest),
    details = { rates = medians },
  }
end

--- Until a variant has passed, a hung one cannot be told from a slow one soon enough for a short
--- budget. So it is cut, without a verdict, while there is time left to try another.
---@param target Target
---@param flops number
---@param peak? number GFLOP/s
---@param deadline number
---@return number timeout
---@return number deadline
local function patience(target, flops, peak, deadline)
  local pace = 1 / (SLOWEST_FLOPS * #target.cpus)
  if target.pace then
    pace = math.min(pace, TIMES_THE_SLOWEST * target.pace)
  elseif peak and deadline < math.huge then
    local ample = START_SECONDS + TIMES_THE_PEAK * flops / (peak * 1e9)
    deadline = math.min(deadline, host.now() + math.max(ample, (deadline - host.now()) / 4))
  end
  return START_SECONDS + flops * pace, deadline
end

---@param session Session
---@param benchmark KernelBenchmark
---@param target Target
---@param config Config
---@param deadline number
---@return Measurement
function kernel_problem.measure(session, benchmark, target, config, deadline)
  local variant, workload = benchmark.variant(config, target), benchmark.workload(config, target)
  local library = variant.library or session.cache:build({ variant.recipe }, deadline)[1]
  if not library.path then
    return library --[[@as Measurement]]
  end
  local flops, key = workload.samples * workload.flops, target.goal.type .. " " .. target.goal.mode
  if benchmark.ceiling and not session.peaks[key] then
    -- Asking about any rate has the peak measured.
    benchmark.ceiling(session, target.goal, 1e-9, deadline)
  end
  local timeout, cut_at = patience(target, flops, session.peaks[key], deadline)
  local outcome = session:execute({
    argv = tables.join(
      { host.lib_dir .. "/worker", "-r", tostring(session.request.seed) },
      config.type == "float" and { "-f" } or {},
      workload_options(workload),
      { benchmark.name, library.path }
    ),
    cwd = session.scratch,
    env = environment.for_threads(target.cpus, variant.library and variant.library.env),
    timeout = timeout,
    deadline = cut_at,
  })
  local result = trial.failure_of(outcome, timeout, WORKER_STATUSES)
    or read_rates(outcome.stdout, workload)
  if result.status ~= "ok" then
    return result
  elseif benchmark.is_peak then
    session.peaks[key] = math.max(session.peaks[key] or 0, result.score)
  end
  target.pace = math.max(target.pace or 0, outcome.seconds / flops)
  local highest = statistics.spread(result.details.rates)[2]
  return benchmark.ceiling and benchmark.ceiling(session, target.goal, highest, deadline) or result
end

---@param session Session
---@param benchmark KernelBenchmark
---@param target Target
---@param pins Pins
---@param earlier? Found
---@return Problem
function kernel_problem.new(session, benchmark, target, pins, earlier)
  local space = kernel_problem.space(benchmark, target, pins)
  local libraries = tables.distinct(tables.field(session.tools.libraries, "version"))
  return {
    benchmark = benchmark.name,
    metric = target.goal.type,
    mode = target.goal.mode,
    setup = session:setup({ benchmark.name, target.goal.type, target.goal.mode, libraries }),
    space = space,
    guesses = benchmark.guesses(target, earlier),
    prepare = function(configs, deadline)
      local recipes = tables.map(configs, function(config)
        return benchmark.variant(config, target).recipe
      end)
      session.cache:build(recipes, deadline)
    end,
    measure = function(config, deadline)
      return kernel_problem.measure(session, benchmark, target, config, deadline)
    end,
  }
end

return kernel_problem
