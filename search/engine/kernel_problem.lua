-- What a kernel benchmark's file declares, and the Problem that one of its goals makes.
local Space = require("search.engine.space")
local failure = require("support.failure")
local kernel_worker = require("search.engine.kernel_worker")
local lanes = require("search.engine.lanes")
local tables = require("support.tables")
local targets = require("search.engine.targets")

local kernel_problem = {}

--- One search of a benchmark.
---@class Goal
---@field type? string of the elements
---@field mode "single"|"node"|"star"|"mpi" one core; one process; all ranks apart; all together
---@field name? string tells it from another goal of that type and mode, such as "batched"
---@field unit? string in place of the benchmark's
---@field better? "lower"
---@field share number of the benchmark's time
---@field on_request? boolean only for `all`, or where --set mode= names it
---@field trials? integer more than this many would gain nothing

--- At most one of these; none where the workload's program needs no kernel.
---@class Variant
---@field recipe? Recipe
---@field opencl? string source, which the workload's program builds
---@field options? string[] of that build
---@field library? BlasLibrary
---@field file? Emitted an input of the user's own command

---@alias Precision {type: string?, mode: string} what a peak depends on

--- The failure that a rate amounts to, if it is impossible. Without one, it only times the peak.
---@alias Ceiling fun(session: Session, goal: Precision, rate: number?, by: number): Measurement?

---@class KernelBenchmark
---@field name string
---@field backend? "opencl" otherwise c
---@field unit? string of the figures that rank; otherwise GFLOP/s
---@field better? "lower"
---@field share number of the budget
---@field goals Goal[]|fun(context: Context): Goal[] the headline first
---@field obstacle? fun(context: Context): string? why this machine cannot run it at all
---@field parameters fun(target: Target): Parameter[]
---@field constraints? table<string, fun(config: Config, target: Target): boolean>
---@field canonical? fun(config: Config): Config
---@field nearest_size? fun(n: integer, target: Target): integer, string that works, and the rule
---@field guesses fun(target: Target, earlier: Config[]?): Config[] `earlier` is best first
---@field variant fun(config: Config, target: Target): Variant
---@field workload fun(config: Config, target: Target): Workload
---@field measure? fun(session: Session, target: Target, config: Config, by: number): Measurement
---@field identify? fun(session: Session, target: Target, config: Config, by: number): Identity?
---@field fingerprint? string changes with the benchmark, where it is not part of Flopsmith
---@field check? fun(target: Target, space: Space, command: string) refuses before any work
---@field diagnose? fun(failed: Trial[]): string? what is likely behind a search where none passed
---@field ceiling? Ceiling
---@field is_peak? boolean its rates are the limit for all others of its back end
---@field details? fun(found: Found, target: Target): table more fields for the first row
---@field fold_rows? fun(rows: Row[]): Row[] where not every figure is to have a row of its own
---@field library? string the name that the best generated variant of the headline goal is given

--- A command may have a device for another of its benchmarks.
---@param benchmark KernelBenchmark
---@param platform Platform
---@param goal Goal
---@return Target
function kernel_problem.target(benchmark, platform, goal)
  local place = tables.merge(platform)
  place.device = benchmark.backend and platform.device
  return targets.new(place, goal)
end

--- What the journal calls a goal's trials.
---@param benchmark KernelBenchmark
---@param goal Goal
---@return Subject
function kernel_problem.subject(benchmark, goal)
  return {
    benchmark = benchmark.name,
    backend = benchmark.backend or "c",
    metric = goal.name or goal.type or benchmark.name,
    mode = goal.mode,
    unit = goal.unit or benchmark.unit or "GFLOP/s",
    better = goal.better or benchmark.better or "higher",
  }
end

---@param benchmark KernelBenchmark
---@param target Target
---@param sizes string[]
local function refuse_impossible_sizes(benchmark, target, sizes)
  for _, word in ipairs(benchmark.nearest_size and sizes or {}) do
    local n = word:find("^%d+$") and math.tointeger(tonumber(word))
    if n then
      local nearest, rule = benchmark.nearest_size(n, target)
      if nearest ~= n then
        local format = "%s cannot run n = %d: %s; the nearest that works is %d"
        failure.usage(format, benchmark.name, n, rule, nearest)
      end
    end
  end
end

---@param benchmark KernelBenchmark
---@param target Target
---@param pins Pins
---@return Space
function kernel_problem.space(benchmark, target, pins)
  if benchmark.better == "lower" and #(pins.n or {}) > 1 then
    failure.usage("%s takes one value for n: the smallest would have the best time", benchmark.name)
  end
  refuse_impossible_sizes(benchmark, target, pins.n or {})
  local declaration = tables.merge(benchmark, { parameters = benchmark.parameters(target) })
  local element = target.goal.type and { type = { target.goal.type } } or {}
  return Space.new(declaration, target, tables.merge(pins, element))
end

---@param session Session
---@param benchmark KernelBenchmark
---@param target Target
---@param subject Subject
---@param space Space
---@return string
local function setup_of(session, benchmark, target, subject, space)
  local device = target.device
  return session.store:setup({
    subject,
    target.goal.type or "",
    space.values.n or "",
    tables.distinct(tables.field(session.platform.tools.libraries, "version")),
    tables.field(session.platform.tools.libraries, "env"),
    device and { device.name, device.driver } or "",
    benchmark.fingerprint or "",
    target.nodes > 1 and target.nodes or nil,
  })
end

---@param session Session
---@param benchmark KernelBenchmark
---@param target Target
---@param pins Pins
---@param earlier? Config[]
---@return Problem
function kernel_problem.new(session, benchmark, target, pins, earlier)
  local subject = kernel_problem.subject(benchmark, target.goal)
  local space = kernel_problem.space(benchmark, target, pins)
  -- Ranks have all nodes already, and a benchmark that measures for itself keeps state in files.
  local nodes = not (target.ranks or benchmark.measure) and lanes.nodes(session.platform) or {}
  return tables.merge(subject, {
    nodes = nodes[2] and nodes,
    setup = setup_of(session, benchmark, target, subject, space),
    space = space,
    guesses = benchmark.guesses(target, earlier),
    prepare = not benchmark.backend and function(configs, deadline)
      local recipes = tables.map(configs, function(config)
        return benchmark.variant(config, target).recipe
      end)
      session.runner.cache:build(recipes, deadline)
    end or nil,
    identify = benchmark.identify and function(config, deadline)
      return benchmark.identify(session, target, config, deadline)
    end,
    measure = function(config, deadline)
      return kernel_worker.measure(session, benchmark, target, config, deadline)
    end,
  })
end

--- Why a goal has nothing to try, if that is so.
---@param benchmark KernelBenchmark
---@param platform Platform
---@param goal Goal
---@param pins Pins
---@return string?
function kernel_problem.obstacle(benchmark, platform, goal, pins)
  local target = kernel_problem.target(benchmark, platform, goal)
  local _, refusal = failure.attempt(kernel_problem.space, benchmark, target, pins)
  return refusal and refusal.message
end

--- The model's guess, as far as the pins allow.
---@param benchmark KernelBenchmark
---@param target Target
---@param pins Pins
---@return Config
function kernel_problem.guess(benchmark, target, pins)
  local guess = benchmark.guesses(tables.merge(target, { isa = pins.isa and pins.isa[1] }))[1]
  return kernel_problem.space(benchmark, target, pins):nearest(guess or {}) or {}
end

return kernel_problem
