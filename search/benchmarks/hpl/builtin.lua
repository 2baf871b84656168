-- The built-in solver under `tune` and `run`.
local Solver = require("search.benchmarks.hpl.builtin.solver")
local give_up = require("search.engine.give_up")
local host = require("host")
local outputs = require("search.benchmarks.hpl.outputs")
local deployment = require("search.benchmarks.hpl.deployment")
local problems = require("search.benchmarks.hpl.builtin.problems")
local race = require("search.engine.race")
local rows = require("search.engine.rows")
local search = require("search.benchmarks.hpl.builtin.search")
local sizes = require("search.benchmarks.hpl.sizes")
local tables = require("support.tables")
local trial = require("search.engine.trial")
local update = require("search.benchmarks.hpl.update")

local builtin = {}

local SHARE_OF_GEMM = 0.95 -- of its rate, that a solve is expected to reach
local RUN_SECONDS = 2 -- for `run`, when no size is given
local NOMINAL_GFLOPS_A_VECTOR_BYTE = 1.25 -- two multiply-adds a cycle, at 2.5 GHz

---@param context Context
---@param updates string[] the GEMM kernels to try
---@return Space
function builtin.space(context, updates)
  local libraries = tables.field(context.platform.tools.libraries, "name")
  local parameter =
    { "update", updates, also = libraries, doc = "the GEMM that updates the matrix" }
  return deployment.space(context, { parameter })
end

--- The solver for one kind of node.
---@param session Session
---@param ranking Config[] of GEMM, best first
---@return Solver
local function solver_of(session, ranking)
  local kernels, blis = {}, nil
  for _, config in ipairs(ranking) do
    kernels[config.kernel] = kernels[config.kernel] or config
    blis = blis
      or config.kernel:find("^blis") and session.platform.tools.library(config.kernel)
      or nil
  end
  local solver, best =
    Solver.new(session, kernels, blis or session.platform.tools.libraries[1]), ranking[1]
  -- A library that won packs its operands again on each call, so it may still lose here.
  solver.updates =
    tables.distinct({ kernels.generated and "generated" or best.kernel, best.kernel })
  return solver
end

--- All nodes have as much work, so the slowest kind sets the rate.
---@param session Session
---@param gemm_of fun(kind: Session): Config[], number its GEMMs, best first, and a node's rate
---@return BuiltinTune
local function with_kernels(session, gemm_of)
  local kinds, slowest = {}, math.huge
  for _, kind in ipairs(session:kinds()) do
    local ranking, rate = gemm_of(kind)
    kinds[kind.platform.kind], slowest = solver_of(kind, ranking), math.min(slowest, rate)
  end
  kinds[1].kinds = kinds
  return {
    session = session,
    solver = kinds[1],
    space = builtin.space(session, kinds[1].updates),
    rate = slowest * #session.platform.cluster.nodes,
    wire_seconds = 0,
  }
end

---@param session Session
---@param finish number
---@return Launch? launch What run-hpl.sh was written from, unless the folder keeps an earlier one.
function builtin.tune(session, finish)
  if not update.tune(session, finish) or host.interrupted() then
    give_up(session, "gemm")
  end
  local tune = with_kernels(session, function(kind)
    local ranking = assert(update.ranking(kind.store))
    return tables.field(ranking, "config"), SHARE_OF_GEMM * ranking[1].value
  end)
  return search(tune, finish)
end

--- One complete solve of the model's guess.
---@param session Session
function builtin.run(session)
  local request = session.request
  local tune = with_kernels(session, function(kind)
    local machine = kind.platform.machine
    return { update.guess(kind) },
      NOMINAL_GFLOPS_A_VECTOR_BYTE * machine.vector_bytes * machine.cores
  end)
  local n = request.hpl_n or problems.emitted_n(tune)
  if not (request.hpl_n or request.memory_given) then
    n = math.min(n, sizes.lasting(RUN_SECONDS, tune.rate))
  end
  local problem = problems.solves(tune, n)
  local config = tune.space:nearest(problem.guesses[1]) or {}
  local result = trial.run(session, problem, "race", config, math.huge)
  if result.status ~= "ok" then
    give_up(session, "hpl")
  end
  local standing = race.standing(sizes.with_n(config, n), { result })
  rows.publish(session, "hpl", 1, { outputs.row(session, "search", standing) })
end

return builtin
