-- The built-in solver as something to measure: by complete solves, or by samples of a larger one.
local generate = require("generator.solver")
local hpl_space = require("search.hpl.space")
local launch = require("search.hpl.launch")
local model = require("search.models.hpl_samples")
local peak = require("search.benchmarks.peak")
local sizes = require("search.hpl.sizes")
local solver_log = require("results.solver_log")
local tables = require("support.tables")
local text = require("support.text")
local trial = require("search.engine.trial")

---@class Solver
---@field session Session
---@field kernels table<string, Config> GEMM configurations, by the value of the option `update`
---@field blis BlasLibrary for all that is not generated
local Solver = {}
Solver.__index = Solver

local SLOWEST_GFLOPS = 0.1 -- a core; a run slower than this counts as hung

--- The solver has its own threads, so a library in it must start none.
local SERIAL = { OPENBLAS_NUM_THREADS = "1", MKL_NUM_THREADS = "1" }

---@param session Session
---@param kernels table<string, Config>
---@param blis BlasLibrary
---@return Solver
function Solver.new(session, kernels, blis)
  return setmetatable({ session = session, kernels = kernels, blis = blis }, Solver)
end

---@param config Config
---@return BlasLibrary
function Solver:library(config)
  return self.session.tools.library(config.update) or self.blis
end

---@param config Config
---@return Recipe
function Solver:update_recipe(config)
  local kernel = self.kernels[config.update] or { kernel = config.update }
  return generate.update_recipe(kernel, self.session.tools.compiler(kernel.compiler))
end

---@param config Config
---@param deadline number
---@return Built
function Solver:build(config, deadline)
  local cache = self.session.cache
  local object = cache:build({ self:update_recipe(config) }, deadline)[1]
  if not object.path then
    return object
  end
  local libraries = tables.distinct({ self:library(config).path, self.blis.path })
  local recipe = generate.link_recipe(object.path, self.session.tools.mpicc, libraries)
  return cache:build({ recipe }, deadline)[1]
end

---@param config Config
---@return Launch
function Solver:launch(config)
  local library = self:library(config)
  return {
    launcher = self.session.tools.mpirun.argv,
    ranks = hpl_space.ranks(self.session.machine, config),
    env = tables.merge(self.blis.env, library.env, library.path ~= self.blis.path and SERIAL or {}),
  }
end

--- A run on other cores than the layout's would be a measurement of something else.
---@param ranks {cpus: integer[]}[]
---@param bindings {rank: integer, cpus: integer[]}[]
---@return Measurement?
local function misplaced(ranks, bindings)
  for index, rank in ipairs(ranks) do
    local wanted, got = text.cpu_list(rank.cpus), text.cpu_list((bindings[index] or {}).cpus or {})
    if wanted ~= got then
      local format = 'rank %d should run on CPUs %s, but its threads read back "%s"'
      return { status = "wrong", log = format:format(index - 1, wanted, got) }
    end
  end
  return nil
end

--- Builds and starts the solver, and has `read` make a measurement of how it ended.
---@param config Config with n
---@param command {argv: string[]?, flops: number, deadline: number}
---@param read fun(outcome: Outcome, timeout: number, log: table): Measurement
---@return Measurement
function Solver:run(config, command, read)
  local built = self:build(config, command.deadline)
  if not built.path then
    return built --[[@as Measurement]]
  end
  local how = tables.merge(self:launch(config), { binary = built.path })
  local timeout = 20 + command.flops / (SLOWEST_GFLOPS * 1e9 * self.session.machine.cores)
  local limits = { argv = command.argv, timeout = timeout, deadline = command.deadline }
  local outcome = launch.trial(self.session, how, config, limits)
  local log = solver_log.parse(outcome.stdout)
  local result = read(outcome, timeout, log)
  return result.status == "ok" and misplaced(how.ranks, log.bindings) or result
end

---@param config Config with n
---@param deadline number
---@return Measurement
function Solver:solve(config, deadline)
  local command = { flops = sizes.flops(config.n), deadline = deadline }
  return self:run(config, command, function(outcome, timeout, log)
    local result = launch.verdict(self.session, outcome, timeout, config)
    if result.details then
      result.details.profile = log.profiles[1]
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
    local failed = trial.failure_of(outcome, timeout)
    if failed or #log.samples ~= #plan then
      return failed or { status = "crash", log = "samples are missing\n" .. outcome.stdout }
    end
    local rate = sizes.flops(config.n) / model.integrate(config.n, config.nb, log.samples) / 1e9
    return peak.exceeded(self.session, { type = "double", mode = "node" }, rate, deadline)
      or { status = "ok", value = rate, details = { n = config.n, samples = log.samples } }
  end)
end

return Solver
