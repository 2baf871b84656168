-- The two ways in which the engine can compare settings of the built-in solver.
local hpl_space = require("search.benchmarks.hpl.space")
local model = require("search.benchmarks.hpl.builtin.samples")
local deployment = require("search.benchmarks.hpl.deployment")
local sizes = require("search.benchmarks.hpl.sizes")
local tables = require("support.tables")

local problems = {}

---@class BuiltinTune
---@field session Session
---@field solver Solver
---@field space Space
---@field rate number expected of all nodes, in GFLOP/s
---@field wire_seconds number that the network adds to a solve, for each entry of the matrix

--- Samples of a solve that is shorter than this would save little.
problems.SAMPLED_ABOVE_SECONDS = 2

--- How long a complete solve is expected to take.
---@param tune BuiltinTune
---@param n integer
---@return number
function problems.seconds(tune, n)
  return sizes.seconds(n, tune.rate) + tune.wire_seconds * n ^ 2
end

--- That of the likeliest settings; it differs a little with the grid and NB.
---@param tune BuiltinTune
---@return integer
function problems.emitted_n(tune)
  local machine, span = tune.session.platform.machine, deployment.span(tune.session)
  local likeliest = span.nodes > 1 and hpl_space.guesses(machine, {}, span)[1] or {}
  return sizes.emitted(tune.session, tune.space:nearest(likeliest) or {})
end

--- Whole tiles in both directions leave no edges. Larger blocks pass over the matrix less often,
--- but a greater share of the work goes to the slower panel, so small problems want small ones.
---@param tune BuiltinTune
---@param n integer
---@return Config[]
local function guesses(tune, n)
  local kernel = tune.solver.kernels.generated
  local tiling = tables.filter(hpl_space.BLOCK_SIZES, function(nb)
    return not kernel or nb % kernel.mr == 0 and nb % kernel.nr == 0
  end)
  local blocks = tune.space.nearest_first(tiling, math.min(40 * n ^ (1 / 6), 384))
  local first = deployment.guesses(tune.session, blocks[1], n, tune.rate)
  local second = tables.merge(first[1], { nb = blocks[2] })
  local request = tune.session.request
  return tables.join({ request.starts.hpl }, first, { second }, request.baselines)
end

---@param tune BuiltinTune
---@param metric string
---@param conditions any
---@param fields {guesses: Config[], measure: function, basis: string?}
---@return Problem
local function problem_of(tune, metric, conditions, fields)
  local session = tune.session
  return tables.merge(fields, {
    benchmark = "hpl",
    metric = metric,
    mode = "mpi",
    setup = session.store:setup({
      metric,
      conditions,
      session.platform.tools.mpirun.version,
      session.platform.cluster:shape(),
    }),
    space = tune.space,
  })
end

--- Complete solves of order n.
---@param tune BuiltinTune
---@param n integer
---@return Problem
function problems.solves(tune, n)
  return problem_of(tune, "solve", n, {
    guesses = guesses(tune, n),
    measure = function(config, deadline)
      return tune.solver:solve(sizes.with_n(config, n), deadline)
    end,
  })
end

--- Samples of order n, or without it, of whatever order fills the memory.
---@param tune BuiltinTune
---@param n? integer
---@param shares number[] of the order, at which steps are timed
---@param seconds number of timed steps in one trial
---@return Problem
function problems.samples(tune, n, shares, seconds)
  local memory = tune.session.request.memory
  local ulimit = sizes.tightest(tune.session.platform).process_memory_bytes
  return problem_of(tune, "samples", { n or -memory, shares, ulimit }, {
    basis = "predicted",
    guesses = guesses(
      tune,
      n or math.floor(math.sqrt(#tune.session.platform.cluster.nodes * memory / 8))
    ),
    measure = function(config, deadline)
      config = sizes.with_n(config, n or sizes.emitted(tune.session, config))
      local plan = model.plan(config, shares, seconds * tune.rate * 1e9)
      return tune.solver:sample(config, plan, deadline)
    end,
  })
end

return problems
