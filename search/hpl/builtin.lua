-- Tunes the built-in solver. Candidates are ranked at the real size, by samples where a complete
-- solve would take too long; the winner then has to pass complete solves.
local Solver = require("search.hpl.solver")
local explore = require("search.engine.explore")
local host = require("host")
local hpl_space = require("search.hpl.space")
local model = require("search.models.hpl_samples")
local optimize = require("search.engine.optimize")
local outputs = require("search.hpl.outputs")
local race = require("search.engine.race")
local rows = require("search.engine.rows")
local sizes = require("search.hpl.sizes")
local tables = require("support.tables")
local trial = require("search.engine.trial")

local builtin = {}

-- Shares of the time; ranking has the rest.
local SOLVE_SHARE, PREDICTION_SHARE = 0.2, 0.12
local SOLVES, PREDICTIONS = 3, 3
local SAMPLE_SECONDS = 0.5 -- of timed steps in one ranking trial
local SAMPLED_ABOVE_SECONDS = 2
local PREDICTION_COST = 0.08 -- at most, of the run that is predicted
local MODEL_ERROR = 0.03

---@class BuiltinTune
---@field session Session
---@field solver Solver
---@field space Space
---@field rate number expected, in GFLOP/s

---@param session Session
---@param gemm Found
---@return Solver
---@return string[] updates the values of the option `update` that are worth a trial
local function solver_for(session, gemm)
  local kernels, blis = {}, nil
  for _, candidate in ipairs(tables.join(gemm.standings, gemm.passed)) do
    local name = candidate.config.kernel
    kernels[name] = kernels[name] or candidate.config
    blis = blis or name:find("^blis") and session.tools.library(name) or nil
  end
  local updates = { kernels.generated and "generated" or gemm.standings[1].config.kernel }
  updates = tables.distinct(tables.join(updates, { gemm.standings[1].config.kernel }))
  return Solver.new(session, kernels, blis or session.tools.libraries[1]), updates
end

---@param context Context
---@param updates string[]
---@return Space
function builtin.space(context, updates)
  local libraries = tables.field(context.tools.libraries, "name")
  local update = { "update", updates, also = libraries, doc = "the GEMM that updates the matrix" }
  return hpl_space.new(context.machine, context.request.pins.hpl, { update })
end

---@param tune BuiltinTune
---@param metric string
---@param conditions any
---@param measure fun(config: Config, deadline: number): Measurement
---@return Problem
local function problem_of(tune, metric, conditions, measure)
  local session, kernel =
    tune.session, tune.solver.kernels.generated or { mr = 8, nr = 6, kc = 256 }
  -- Whole tiles in both directions leave no edges.
  local tiling = tables.filter(hpl_space.BLOCK_SIZES, function(nb)
    return nb % kernel.mr == 0 and nb % kernel.nr == 0
  end)
  local nb = tune.space.nearest_first(tiling, 250)[1]
  return {
    benchmark = "hpl",
    metric = metric,
    mode = "mpi",
    setup = session:setup({ metric, conditions, session.tools.mpirun.version }),
    space = tune.space,
    guesses = tables.join(
      hpl_space.guesses(session.machine, { nb = nb }),
      tables.first(hpl_space.guesses(session.machine, { nb = 384 }), 1),
      session.request.baselines
    ),
    measure = measure,
  }
end

--- Complete solves of order n.
---@param tune BuiltinTune
---@param n integer
---@return Problem
local function solves(tune, n)
  return problem_of(tune, "solve", n, function(config, deadline)
    return tune.solver:solve(sizes.with_n(config, n), deadline)
  end)
end

--- Samples of order n, or without it, of whatever order fills the memory.
---@param tune BuiltinTune
---@param n? integer
---@param shares number[]
---@param seconds number
---@return Problem
local function samples(tune, n, shares, seconds)
  local memory = tune.session.request.memory
  local problem = problem_of(tune, "samples", { n or -memory, shares }, function(config, deadline)
    config = sizes.with_n(config, n or sizes.filling(memory, config))
    return tune.solver:sample(
      config,
      model.plan(config, shares, seconds * tune.rate * 1e9),
      deadline
    )
  end)
  problem.basis = "predicted"
  return problem
end

--- The fastest of the user's own settings.
---@param tune BuiltinTune
---@param problem Problem
---@param finish number
---@return Config?
local function best_baseline(tune, problem, finish)
  local entrants = tables.map(tune.session.request.baselines, function(config)
    return { config = tables.merge(config, { update = tune.space.values.update[1] }), seconds = 0 }
  end)
  local limits = { finish = finish, last_chance = finish, rounds = 1 }
  local standings = #entrants > 1 and race.run(tune.session, problem, entrants, limits) or {}
  return (standings[1] or entrants[1] or {}).config
end

--- Complete solves of the first finalist that passes them, in turn with the baseline's.
---@param tune BuiltinTune
---@param finalists Config[]
---@param baseline? Config
---@param n integer
---@param finish number
---@return Standing? winner
---@return Standing? baseline
local function verify(tune, finalists, baseline, n, finish)
  local session, seconds = tune.session, sizes.seconds(n, tune.rate)
  local limits =
    { finish = finish, last_chance = session.last_chance, rounds = 2 * SOLVES - 1, keep_all = true }
  for _, config in ipairs(finalists) do
    local entrants = tables.map({ config, baseline }, function(entrant)
      return { config = entrant, seconds = entrant == config and seconds or 0 }
    end)
    local by_config = {}
    for _, standing in ipairs(race.run(session, solves(tune, n), entrants, limits)) do
      by_config[standing.config] =
        tables.merge(standing, { config = sizes.with_n(standing.config, n) })
    end
    if by_config[config] then
      return by_config[config], by_config[baseline]
    end
  end
  return nil, nil
end

---@param standing {value: number, spread: number[]}
---@param method string
---@param error number added on each side
---@return Prediction
local function prediction_from(standing, method, error)
  local spread = { standing.spread[1] * (1 - error), standing.spread[2] * (1 + error) }
  return { value = standing.value, spread = spread, method = method }
end

---@param tune BuiltinTune
---@param winner Standing of complete solves
---@param ranked? Standing the same configuration's samples at the emitted size
---@param finish number
---@return Prediction
local function predict(tune, winner, ranked, finish)
  local session = tune.session
  local n = sizes.filling(session.request.memory, winner.config)
  if math.abs(n / winner.config.n - 1) < 0.1 then
    return prediction_from(winner, "complete solves of nearly that size", MODEL_ERROR)
  end
  local start, run_seconds = host.now(), sizes.seconds(n, tune.rate)
  finish = math.min(finish, start + math.max(PREDICTION_COST * run_seconds, 2))
  local problem = samples(tune, nil, model.PREDICTION_SIZES, (finish - start) / PREDICTIONS / 3)
  if run_seconds <= SAMPLED_ABOVE_SECONDS then
    problem = solves(tune, n)
  end
  session.progress:stage("hpl prediction")
  local limits = {
    finish = finish,
    last_chance = math.min(finish + 1, session.last_chance),
    rounds = 2 * PREDICTIONS,
  }
  local sampled = race.run(session, problem, { { config = winner.config, seconds = 0 } }, limits)[1]
  if sampled or ranked then
    local method = problem.basis and "timed steps of that factorization" or "solves of that size"
    return prediction_from(sampled or ranked, method, MODEL_ERROR)
  end
  local method = ("the rate at N = %d, for lack of time; sizes far apart differ"):format(
    winner.config.n
  )
  return prediction_from(winner, method, 5 * MODEL_ERROR)
end

---@param tune BuiltinTune
---@param winner HplWinner without binary, launch and install
local function write(tune, winner)
  local solver, config = tune.solver, winner.standing.config
  outputs.write(
    tune.session,
    tables.merge(winner, {
      binary = "its built-in xhpl",
      launch = solver:launch(config),
      baseline_name = tune.session.request.from,
      install = function(folder)
        folder:install("xhpl", solver:build(config, math.huge).path)
        folder:write_kernel("hpl-update", solver:update_recipe(config))
      end,
    })
  )
end

---@param session Session
---@param gemm Found
---@param finish number
function builtin.tune(session, gemm, finish)
  local solver, updates = solver_for(session, gemm)
  local rate = 0.9 * gemm.standings[1].value
  local tune =
    { session = session, solver = solver, space = builtin.space(session, updates), rate = rate }
  local seconds = math.max(finish - host.now(), 0)
  local pinned = session.request.hpl_n
  local largest = pinned or sizes.filling(session.request.memory, tune.space:nearest({}) or {})

  -- A small solve first, so that there is something verified to write whatever happens later.
  session.progress:stage("hpl first solve")
  local small = math.min(sizes.lasting(0.1, rate), largest)
  local first = tables.merge(solves(tune, small), { setup = session:setup(host.now()) })
  local safe =
    explore(session, first, { finish = 0, last_chance = session.last_chance, trials = 4 })[1]
  if not safe then
    session:give_up("hpl")
  end

  local sampled = sizes.seconds(largest, rate) > SAMPLED_ABOVE_SECONDS
  local ranking = sampled and samples(tune, pinned, model.RANKING_SIZES, SAMPLE_SECONDS)
    or solves(tune, largest)
  local solve_count = SOLVES * (#session.request.baselines > 0 and 2 or 1)
  local n =
    math.min(sizes.lasting(SOLVE_SHARE * seconds / solve_count - safe.seconds / 2, rate), largest)
  local solve_seconds = SOLVE_SHARE * seconds
  if pinned and sizes.seconds(pinned, rate) * solve_count / SOLVES < 0.6 * seconds then
    n = pinned
    solve_seconds = math.max(solve_seconds, 1.3 * sizes.seconds(n, rate) * solve_count / SOLVES)
  elseif pinned and n < pinned then
    session:note("a complete solve of N = %d needs a larger --budget; N = %d is solved", pinned, n)
  end

  local ranked_by = finish - PREDICTION_SHARE * seconds - solve_seconds
  local baseline = best_baseline(tune, ranking, host.now() + (ranked_by - host.now()) / 4)
  local found = optimize.run(session, ranking, { finish = ranked_by, last_chance = ranked_by })
  local finalists = tables.join(tables.field(found.standings, "config"), { safe.config })
  session.progress:stage("hpl complete solves")
  local winner, against = verify(tune, finalists, baseline, n, finish - PREDICTION_SHARE * seconds)
  if not winner then
    local best = not sampled and found.standings[1]
    winner = best and tables.merge(best, { config = sizes.with_n(best.config, largest) })
      or race.standing(sizes.with_n(safe.config, small), { safe })
    winner.provisional = true
  end
  local ranked = sampled and not pinned and not winner.provisional and found.standings[1] or nil
  write(tune, {
    standing = winner,
    finalists = rows.finalists(found.standings, ranking.basis),
    prediction = predict(tune, winner, ranked, finish),
    baseline = against,
  })
end

--- One complete solve of the model's guess.
---@param session Session
---@param kernel Config of GEMM
function builtin.run(session, kernel)
  local solver = Solver.new(session, { [kernel.kernel] = kernel }, session.tools.libraries[1])
  local tune =
    { session = session, solver = solver, space = builtin.space(session, { kernel.kernel }) }
  local config = tune.space:nearest(solves(tune, 0).guesses[1]) or {}
  local nominal = 2.5 * session.machine.cores * session.machine.vector_bytes / 2
  local n = session.request.hpl_n or sizes.filling(session.request.memory, config)
  if not (session.request.hpl_n or session.request.memory_given) then
    n = math.min(n, sizes.lasting(2, nominal))
  end
  local result = trial.run(session, solves(tune, n), "race", config, math.huge)
  if result.status ~= "ok" then
    session:give_up("hpl")
  end
  local standing = race.standing(sizes.with_n(config, n), { result })
  session:publish("hpl", 1, { outputs.row("search", standing, solver:launch(config).ranks) })
end

return builtin
