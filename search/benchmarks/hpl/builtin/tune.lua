-- One tune of the built-in solver, and the two problems by which the engine compares its settings.
local Solver = require("search.benchmarks.hpl.builtin.solver")
local Xhpl = require("search.benchmarks.hpl.builtin.xhpl")
local deployment = require("search.benchmarks.hpl.deployment")
local hpl_space = require("search.benchmarks.hpl.space")
local samples = require("search.benchmarks.hpl.builtin.samples")
local sizes = require("search.benchmarks.hpl.sizes")
local tables = require("support.tables")

---@class BuiltinTune: Context
---@field store Store
---@field session Session For the engine's searches.
---@field solver Solver
---@field space Space
---@field rate number The GFLOP/s that are expected of all nodes.
---@field wire_seconds number What the network adds to a solve, for each entry of the matrix.
local BuiltinTune = {}
BuiltinTune.__index = BuiltinTune

local SAMPLED_ABOVE_SECONDS = 2 -- Samples of a shorter solve would save little.

---@param context Context
---@param updates string[] The GEMM kernels to try.
---@return Space
function BuiltinTune.space_of(context, updates)
  local libraries = tables.field(context.platform.tools.libraries, "name")
  local update = { "update", updates, also = libraries, doc = "the GEMM that updates the matrix" }
  return deployment.space(context, { update })
end

---@param tools Tools Those of one kind of node.
---@param cache BuildCache
---@param gemms Config[] The best first.
---@return Xhpl
local function xhpl_of(tools, cache, gemms)
  local kernels, blis, best = {}, nil, gemms[1].kernel
  for _, config in ipairs(gemms) do
    kernels[config.kernel] = kernels[config.kernel] or config
    blis = blis or config.kernel:find("^blis") and tools.library(config.kernel) or nil
  end
  -- A library that won packs its operands again on each call, so it may still lose here.
  local updates = tables.distinct({ kernels.generated and "generated" or best, best })
  return Xhpl.new(tools, cache, kernels, blis or tools.libraries[1], updates)
end

--- All nodes have as much work, so the slowest kind sets the rate.
---@param session Session
---@param gemms_of fun(kind: Session): Config[], number Its GEMMs, best first, and a node's rate.
---@return BuiltinTune
function BuiltinTune.new(session, gemms_of)
  local xhpls, slowest = {}, math.huge
  for _, kind in ipairs(session:kinds()) do
    local gemms, rate = gemms_of(kind)
    xhpls[kind.platform.kind] = xhpl_of(kind.platform.tools, kind.runner.cache, gemms)
    slowest = math.min(slowest, rate)
  end
  return setmetatable({
    request = session.request,
    platform = session.platform,
    store = session.store,
    session = session,
    solver = Solver.new(session, xhpls),
    space = BuiltinTune.space_of(session, xhpls[1].updates),
    rate = slowest * #session.platform.cluster.nodes,
    wire_seconds = 0,
  }, BuiltinTune)
end

--- How long a complete solve is expected to take.
---@param n integer
---@return number
function BuiltinTune:seconds(n)
  return sizes.seconds(n, self.rate) + self.wire_seconds * n ^ 2
end

--- Whether a solve of this order is long enough for samples to stand in for it.
---@param n integer
---@return boolean
function BuiltinTune:is_sampled(n)
  return self:seconds(n) > SAMPLED_ABOVE_SECONDS
end

--- The N that the likeliest settings would emit. It differs a little with the grid and NB.
---@return integer
function BuiltinTune:emitted_n()
  local likeliest = #self.platform.cluster.nodes > 1 and deployment.squarest(self)[1] or {}
  return sizes.emitted(self, self.space:nearest(likeliest) or {})
end

--- Whole tiles in both directions leave no edges. Larger blocks pass over the matrix less often,
--- but a greater share of the work goes to the slower panel, so small problems want small ones.
---@param tune BuiltinTune
---@param n integer
---@return Config[]
local function guesses(tune, n)
  local kernel = tune.solver.xhpls[1].kernels.generated
  local tiling = tables.filter(hpl_space.BLOCK_SIZES, function(nb)
    return not kernel or nb % kernel.mr == 0 and nb % kernel.nr == 0
  end)
  local blocks = tune.space.nearest_first(tiling, math.min(40 * n ^ (1 / 6), 384))
  local first = deployment.guesses(tune, blocks[1], n, tune.rate)
  local second = tables.merge(first[1], { nb = blocks[2] })
  return tables.join({ tune.request.starts.hpl }, first, { second }, tune.request.baselines)
end

---@param tune BuiltinTune
---@param metric string
---@param conditions any
---@param fields {guesses: Config[], measure: function, basis: string?}
---@return Problem
local function problem_of(tune, metric, conditions, fields)
  return tables.merge(fields, {
    benchmark = "hpl",
    metric = metric,
    mode = "mpi",
    setup = tune.store:setup({
      metric,
      conditions,
      tune.platform.tools.mpirun.version,
      tune.platform.cluster:shape(),
    }),
    space = tune.space,
  })
end

--- Complete solves of order n.
---@param n integer
---@return Problem
function BuiltinTune:solves(n)
  return problem_of(self, "solve", n, {
    guesses = guesses(self, n),
    measure = function(config, deadline)
      return self.solver:solve(sizes.with_n(config, n), deadline)
    end,
  })
end

--- Samples of order n, or without it, of whatever order fills the memory.
---@param n? integer
---@param shares number[] Steps are timed at these shares of the order.
---@param seconds number The time of those steps in one trial.
---@return Problem
function BuiltinTune:samples(n, shares, seconds)
  local memory = self.request.memory
  local ulimit = sizes.tightest(self.platform).process_memory_bytes
  return problem_of(self, "samples", { n or -memory, shares, ulimit }, {
    basis = "predicted",
    guesses = guesses(self, n or math.floor(math.sqrt(#self.platform.cluster.nodes * memory / 8))),
    measure = function(config, deadline)
      config = sizes.with_n(config, n or sizes.emitted(self, config))
      local plan = samples.plan(config, shares, seconds * self.rate * 1e9)
      return self.solver:sample(config, plan, deadline)
    end,
  })
end

return BuiltinTune
