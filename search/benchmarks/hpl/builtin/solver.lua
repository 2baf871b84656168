-- The built-in solver as something to measure: by complete solves, or by samples of a larger one.
local deployment = require("search.benchmarks.hpl.deployment")
local generate = require("search.benchmarks.hpl.builtin.recipes")
local launch = require("search.benchmarks.hpl.launch")
local model = require("search.benchmarks.hpl.builtin.samples")
local peak = require("search.benchmarks.ceiling")
local provenance = require("search.engine.provenance")
local sizes = require("search.benchmarks.hpl.sizes")
local solver_log = require("search.benchmarks.hpl.log.solver")
local tables = require("support.tables")
local trial = require("search.engine.trial")

---@class Solver
---@field session Session
---@field kernels table<string, Config> GEMM configurations, by the value of the option `update`
---@field blis BlasLibrary for all that is neither generated nor in the library of `update`
---@field updates string[] the values of `update` that are worth trying, the likeliest first
---@field kinds Solver[] by kind of node; the first is this one
---@field passed? {slowest: number, longest: number} GFLOP/s and seconds of the runs that passed
local Solver = {}
Solver.__index = Solver

--- As `update`: BLIS for everything, on the kernels that it picks itself.
Solver.UNTUNED = "untuned"

local SLOWEST_GFLOPS = 0.1 -- a core; a run slower than this counts as hung
local START_SECONDS = 20
local TIMES_THE_SLOWEST, TIMES_THE_LONGEST = 10, 3 -- of the runs that passed

--- The solver has its own threads, so a library in it must start none.
local SERIAL = {
  BLIS_NUM_THREADS = "1",
  OPENBLAS_NUM_THREADS = "1",
  MKL_NUM_THREADS = "1",
  MKL_THREADING_LAYER = "SEQUENTIAL",
}

--- By the user or the site.
---@param library BlasLibrary
---@return boolean
local function is_named(library)
  return library.name == library.path
end

---@param session Session
---@param kernels table<string, Config>
---@param blis BlasLibrary
---@return Solver
function Solver.new(session, kernels, blis)
  local solver = setmetatable({ session = session, kernels = kernels, blis = blis }, Solver)
  solver.kinds = { solver }
  return solver
end

---@param config Config
---@return BlasLibrary
function Solver:library(config)
  return self.session.platform.tools.library(config.update) or self.blis
end

---@param config Config
---@return Recipe
function Solver:update_recipe(config)
  local kernel = self.kernels[config.update] or { kernel = config.update }
  return generate.update_recipe(kernel, self.session.platform.tools.compiler(kernel.compiler))
end

--- BLIS joins a user's library only where that lacks a routine. Two versions of BLIS would call
--- into each other.
---@param config Config
---@return BlasLibrary[]
function Solver:libraries(config)
  local library = self:library(config)
  return { library, library.is_partial and self.blis or nil }
end

---@param config Config
---@param object string the built update kernel
---@return Recipe
function Solver:link_recipe(config, object)
  local mpicc, libraries =
    self.session.platform.tools.mpicc, tables.field(self:libraries(config), "path")
  local runtime, pins = generate.openmp(libraries), {}
  local function pin(path)
    pins[path] = self.session.runner.cache:build({ generate.pin_recipe(path, mpicc) })[1].path
  end
  if is_named(self:library(config)) then
    pin(libraries[1])
  end
  if runtime and runtime.is_llvm then
    pin(runtime.path)
  end
  return generate.link_recipe(object, mpicc, libraries, pins)
end

---@param config Config
---@param deadline number
---@return Built
function Solver:build(config, deadline)
  local cache = self.session.runner.cache
  local object = cache:build({ self:update_recipe(config) }, deadline)[1]
  if not object.path then
    return object
  end
  return cache:build({ self:link_recipe(config, object.path) }, deadline)[1]
end

---@param config Config
---@return table<string, string>
function Solver:env(config)
  if config.update == Solver.UNTUNED then
    return {}
  end
  local library, beneath = table.unpack(self:libraries(config))
  local serial = is_named(library) and SERIAL or {}
  return tables.merge(beneath and beneath.env or {}, library.env, serial)
end

--- The search chooses the update of the first kind of node. Any other has its own likeliest.
---@param kind Session
---@param config Config
---@return Solver
---@return Config
function Solver:of_kind(kind, config)
  local solver = self.kinds[kind.platform.kind]
  local is_alike = solver == self or config.update == Solver.UNTUNED
  return solver, is_alike and config or tables.merge(config, { update = solver.updates[1] })
end

---@param config Config
---@param binaries? string[] by kind; without them, those that `install` writes
---@return Launch
function Solver:launch(config, binaries)
  return deployment.launch(self.session, config, function(kind)
    local solver, own = self:of_kind(kind, config)
    local installed = kind.platform.subfolder and "./" .. kind.platform.subfolder .. "/xhpl"
    local binary = binaries and binaries[kind.platform.kind] or installed
    return { env = solver:env(own), binary = binary }
  end)
end

--- Writes each kind's xhpl, and the source of its update.
---@param config Config
---@return {kernel: KernelOrigin, other_kernels: table<string, KernelOrigin>?} fields for its rows
function Solver:install(config)
  local origins = {}
  for _, kind in ipairs(self.session:kinds()) do
    local solver, own = self:of_kind(kind, config)
    generate.install(assert(solver:build(own, math.huge).path), kind.store.folder)
    local beneath = table.remove(solver:libraries(own))
    origins[kind.store.fingerprint] = tables.merge(
      provenance.write_kernel(kind.store.folder, "hpl-update", solver:update_recipe(own)),
      { config = solver.kernels[own.update] or { kernel = own.update }, blas = beneath.name }
    )
  end
  local first = origins[self.session.store.fingerprint]
  origins[self.session.store.fingerprint] = nil
  return { kernel = first, other_kernels = next(origins) and origins }
end

--- In an allocation it is learnt, since a node that has stopped answering holds a run up so long.
---@param flops number
---@return number seconds
function Solver:timeout(flops)
  local session, passed = self.session, self.passed
  if session.platform.cluster.allocation and passed then
    local start = math.min(START_SECONDS, TIMES_THE_LONGEST * passed.longest)
    return assert(
      session.runner:timeout(start + TIMES_THE_SLOWEST * flops / (passed.slowest * 1e9))
    )
  end
  return START_SECONDS + flops / (SLOWEST_GFLOPS * 1e9 * session.platform.machine.cores)
end

--- Builds and starts the solver, and has `read` make a measurement of how it ended.
---@param config Config with n
---@param command {argv: string[]?, flops: number, deadline: number}
---@param read fun(outcome: Outcome, timeout: number, log: table): Measurement
---@return Measurement
function Solver:run(config, command, read)
  local binaries = {}
  for _, kind in ipairs(self.session:kinds()) do
    local solver, own = self:of_kind(kind, config)
    local built = solver:build(own, command.deadline)
    if not built.path then
      return built --[[@as Measurement]]
    end
    binaries[kind.platform.kind] = built.path
  end
  local timeout = self:timeout(command.flops)
  local limits = { argv = command.argv, timeout = timeout, deadline = command.deadline }
  local outcome = launch.trial(self.session, self:launch(config, binaries), config, limits)
  local result = read(outcome, timeout, solver_log.parse(outcome.stdout))
  if result.status == "ok" then
    result.details.seconds = outcome.seconds
    local passed = self.passed or { slowest = math.huge, longest = 0 }
    passed.slowest = math.min(passed.slowest, result.value)
    self.passed, passed.longest = passed, math.max(passed.longest, outcome.seconds)
  end
  return result
end

---@param config Config with n
---@param deadline number
---@return Measurement
function Solver:solve(config, deadline)
  local command = { flops = sizes.flops(config.n), deadline = deadline }
  return self:run(config, command, function(outcome, timeout, log)
    local result = launch.verdict(self.session, outcome, timeout, config)
    if result.details then
      result.details.profile, result.details.energy = log.profiles[1], log.energies[1]
    end
    return result
  end)
end

--- Its value is the predicted rate of a complete solve.
---@param config Config with n
---@param plan SamplePlan[]
---@param deadline number
---@return Measurement
function Solver:sample(config, plan, deadline)
  local command = { argv = model.arguments(plan), flops = 0, deadline = deadline }
  for _, sample in ipairs(plan) do
    command.flops = command.flops
      + 2.0 * sample.rows * sample.columns * config.nb * (sample.steps + 2)
  end
  -- The size in HPL.dat is not used, but must fit.
  return self:run(sizes.with_n(config, config.nb), command, function(outcome, timeout, log)
    local failed = trial.failure_of(outcome, timeout, launch.STATUSES)
    if failed or #log.samples ~= #plan then
      return failed or { status = "crash", log = "samples are missing\n" .. outcome.stdout }
    end
    local rate = sizes.flops(config.n) / model.integrate(config.n, config.nb, log.samples) / 1e9
    return peak.exceeded_by_hpl(self.session, rate, deadline)
      or { status = "ok", value = rate, details = { n = config.n, samples = log.samples } }
  end)
end

return Solver
