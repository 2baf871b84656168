-- The built-in solver under `tune` and `run`.
local Solver = require("search.hpl.builtin.solver")
local hpl_space = require("search.hpl.space")
local outputs = require("search.hpl.outputs")
local problems = require("search.hpl.builtin.problems")
local race = require("search.engine.race")
local search = require("search.hpl.builtin.tune")
local sizes = require("search.hpl.sizes")
local tables = require("support.tables")
local trial = require("search.engine.trial")

local builtin = {}

local SHARE_OF_GEMM = 0.95 -- of its rate, that a solve is expected to reach
local RUN_SECONDS = 2 -- for `run`, when no size is given
local NOMINAL_GFLOPS_A_VECTOR_BYTE = 1.25 -- two multiply-adds a cycle, at 2.5 GHz

---@param context Context
---@param updates string[] the GEMM kernels to try
---@return Space
function builtin.space(context, updates)
  local libraries = tables.field(context.tools.libraries, "name")
  local update = { "update", updates, also = libraries, doc = "the GEMM that updates the matrix" }
  return hpl_space.new(context.machine, context.request.pins.hpl, { update })
end

---@param session Session
---@param ranking Config[] of GEMM, best first
---@param rate number
---@return BuiltinTune
local function with_kernels(session, ranking, rate)
  local kernels, blis = {}, nil
  for _, config in ipairs(ranking) do
    kernels[config.kernel] = kernels[config.kernel] or config
    blis = blis or config.kernel:find("^blis") and session.tools.library(config.kernel) or nil
  end
  -- A library that won packs its operands again on each call, so it may still lose here.
  local best = ranking[1].kernel
  local updates = tables.distinct({ kernels.generated and "generated" or best, best })
  return {
    session = session,
    solver = Solver.new(session, kernels, blis or session.tools.libraries[1]),
    space = builtin.space(session, updates),
    rate = rate,
  }
end

---@param session Session
---@param gemm Found
---@param finish number
function builtin.tune(session, gemm, finish)
  local ranking = tables.field(tables.join(gemm.standings, gemm.passed), "config")
  search(with_kernels(session, ranking, SHARE_OF_GEMM * gemm.standings[1].value), finish)
end

--- One complete solve of the model's guess.
---@param session Session
---@param kernel Config of GEMM
function builtin.run(session, kernel)
  local machine, request = session.machine, session.request
  local nominal = NOMINAL_GFLOPS_A_VECTOR_BYTE * machine.vector_bytes * machine.cores
  local tune = with_kernels(session, { kernel }, nominal)
  local n = request.hpl_n or sizes.filling(request.memory, tune.space:nearest({}) or {})
  if not (request.hpl_n or request.memory_given) then
    n = math.min(n, sizes.lasting(RUN_SECONDS, nominal))
  end
  local problem = problems.solves(tune, n)
  local config = tune.space:nearest(problem.guesses[1]) or {}
  local result = trial.run(session, problem, "race", config, math.huge)
  if result.status ~= "ok" then
    session:give_up("hpl")
  end
  local standing = race.standing(sizes.with_n(config, n), { result })
  session:publish(
    "hpl",
    1,
    { outputs.row("search", standing, tune.solver:launch(config).ranks, session.machine) }
  )
end

return builtin
