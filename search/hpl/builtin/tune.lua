-- Tunes the built-in solver. Candidates are ranked at the real size, by samples where a complete
-- solve would take too long; the winner then has to pass complete solves.
local explore = require("search.engine.explore")
local host = require("host")
local model = require("search.models.hpl_samples")
local optimize = require("search.engine.optimize")
local outputs = require("search.hpl.outputs")
local predict = require("search.hpl.builtin.predict")
local problems = require("search.hpl.builtin.problems")
local race = require("search.engine.race")
local rows = require("search.engine.rows")
local sizes = require("search.hpl.sizes")
local tables = require("support.tables")

-- Shares of the time; ranking has the rest.
local SOLVE_SHARE, PREDICTION_SHARE = 0.24, 0.12
local PINNED_SOLVE_SHARE = 0.6 -- at most
local SAMPLE_SECONDS = 0.5 -- of timed steps in one ranking trial
local MAX_SOLVES = 5
local LOCAL_LAUNCH_SECONDS = 0.4

--- A small solve comes first, so that there is something verified to write whatever happens later.
---@param tune BuiltinTune
---@param largest integer
---@return Standing
local function first_solve(tune, largest)
  local session, n = tune.session, math.min(sizes.lasting(0.1, tune.rate), largest)
  session.progress:stage("hpl first solve")
  -- Its own set-up: an earlier tune's trial would not show that today's build works.
  local problem = tables.merge(problems.solves(tune, n), { setup = session:setup(host.now()) })
  local passed =
    explore(session, problem, { finish = 0, last_chance = session.last_chance, trials = 4 })
  local result = passed[1] or session:give_up("hpl")
  return tables.merge(
    race.standing(sizes.with_n(result.config, n), { result }),
    { provisional = true }
  )
end

--- Across nodes, the first solve shows what the network and the launcher cost.
---@param tune BuiltinTune
---@param first Standing
---@return number seconds of a launch
local function learn_costs(tune, first)
  local run, n = first.runs[1], first.config.n
  if #tune.session.cluster.nodes == 1 then
    return math.min(run.seconds, LOCAL_LAUNCH_SECONDS)
  end
  local solving = sizes.seconds(n, first.value)
  tune.wire_seconds = math.max(solving - sizes.seconds(n, tune.rate), 0) / n ^ 2
  return math.max(run.details.seconds - solving, 0)
end

--- The order of the complete solves, and the time to set aside for them.
---@param tune BuiltinTune
---@param largest integer
---@param seconds number of the whole search
---@param launch_seconds number
---@return integer n
---@return number seconds
local function plan_solves(tune, largest, seconds, launch_seconds)
  local request = tune.session.request
  local sides, allowed = #request.baselines > 0 and 2 or 1, SOLVE_SHARE * seconds
  -- Generating and checking the matrix add to the time of a solve.
  local round = sides * (launch_seconds + 1.2 * problems.seconds(tune, largest))
  if request.hpl_n and round < PINNED_SOLVE_SHARE * seconds then
    return largest, math.min(MAX_SOLVES * round, math.max(allowed, round))
  end
  local each = (allowed / (sides * race.MIN_ROUNDS) - launch_seconds) / 1.2
  local n = math.min(sizes.lasting(math.max(each, 0.1), tune.rate), largest)
  if tune.wire_seconds > 0 then
    n = math.min(n, math.max(math.floor(math.sqrt(math.max(each, 0.1) / tune.wire_seconds)), 300))
  end
  if request.hpl_n and n < largest then
    tune.session:note("solving N = %d needs a larger --budget, so N = %d is solved", largest, n)
  end
  return n, math.min(MAX_SOLVES * round, allowed)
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
---@param limits RaceLimits
---@return Standing? winner
---@return Standing? baseline
local function verify(tune, finalists, baseline, n, limits)
  tune.session.progress:stage("hpl complete solves")
  for _, config in ipairs(finalists) do
    local entrants = tables.map({ config, baseline }, function(settings)
      return { config = settings, seconds = 0 }
    end)
    local solved = {}
    for _, standing in ipairs(race.run(tune.session, problems.solves(tune, n), entrants, limits)) do
      solved[standing.config] =
        tables.merge(standing, { config = sizes.with_n(standing.config, n) })
    end
    if solved[config] then
      return solved[config], solved[baseline]
    end
  end
  return nil, nil
end

---@param tune BuiltinTune
---@param winner {standing: Standing} and its finalists, prediction and baseline
local function write(tune, winner)
  local solver, config = tune.solver, winner.standing.config
  outputs.write(
    tune.session,
    tables.merge(winner, {
      binary = "its built-in xhpl",
      launch = solver:launch(config),
      baseline_name = tune.session.request.from,
      install = function()
        solver:install(config)
      end,
    })
  )
end

---@param tune BuiltinTune
---@param finish number
return function(tune, finish)
  local session, pinned = tune.session, tune.session.request.hpl_n
  local largest = pinned or problems.emitted_n(tune)
  local first = first_solve(tune, largest)

  local seconds = math.max(finish - host.now(), 0)
  local n, solve_seconds = plan_solves(tune, largest, seconds, learn_costs(tune, first))
  local solved_by = finish - PREDICTION_SHARE * seconds
  local ranked_by = solved_by - solve_seconds

  local sampled = problems.seconds(tune, largest) > problems.SAMPLED_ABOVE_SECONDS
  local ranking = sampled and problems.samples(tune, pinned, model.RANKING_SIZES, SAMPLE_SECONDS)
    or problems.solves(tune, largest)
  local baseline = best_baseline(tune, ranking, host.now() + (ranked_by - host.now()) / 4)
  local found = optimize.run(session, ranking, { finish = ranked_by, last_chance = ranked_by })
  local standings = found.standings
  session:remark_on(ranking, found)

  local finalists = tables.field(tables.join(standings, first.runs), "config")
  local winner, against = verify(tune, finalists, baseline, n, {
    finish = solved_by,
    overtime = (solved_by + finish) / 2,
    last_chance = session.last_chance,
    rounds = MAX_SOLVES,
    keep_all = true,
  })
  if baseline and not against and not host.interrupted() then
    local trials = session.journal:select({ setup = problems.solves(tune, n).setup })
    local failed = #tables.filter(trials, function(result)
      return result.status ~= "ok" and tables.describe(result.config) == tables.describe(baseline)
    end) > 0
    local cause = failed and "failed" or "need a larger --budget"
    session:note("no gain is reported: the settings in %s %s", session.request.from, cause)
  end
  local ranked = sampled
    and not pinned
    and winner
    and tables.filter(standings, function(standing)
      return tables.describe(sizes.with_n(standing.config, n)) == tables.describe(winner.config)
    end)[1]
  write(tune, {
    standing = winner or first,
    finalists = rows.finalists(winner and standings or {}, ranking.basis),
    prediction = predict(
      tune,
      { winner = winner or first, baseline = against },
      ranked or nil,
      finish
    ),
    baseline = against,
  })
end
