-- Tunes the built-in solver. Candidates are ranked at the real size, by samples where a complete
-- solve would take too long; the winner then has to pass complete solves.
local Space = require("search.engine.space")
local explore = require("search.engine.explore")
local give_up = require("search.engine.give_up")
local host = require("host")
local model = require("search.benchmarks.hpl.builtin.samples")
local optimize = require("search.engine.optimize")
local outputs = require("search.benchmarks.hpl.outputs")
local predict = require("search.benchmarks.hpl.builtin.predict")
local problems = require("search.benchmarks.hpl.builtin.problems")
local race = require("search.engine.race")
local rows = require("search.engine.rows")
local sizes = require("search.benchmarks.hpl.sizes")
local tables = require("support.tables")
local trial = require("search.engine.trial")
local untuned = require("search.benchmarks.hpl.builtin.untuned")

-- Shares of the time; ranking has the rest.
local SOLVE_SHARE, PREDICTION_SHARE = 0.24, 0.12
local UNTUNED_SHARE = 0.08 -- that the solves gain, where they include the untuned settings
local SLOW_BASELINE = 2 -- times the winner's time, from which it is run only once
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
  session.store.progress:stage("hpl first solve")
  local problem = tables.merge(problems.solves(tune, n), {
    -- Its own set-up: an earlier tune's trial would not show that today's build works.
    setup = session.store:setup(host.now()),
    -- Where time runs out, these settings are emitted for the full size.
    guesses = problems.solves(tune, largest).guesses,
  })
  local passed =
    explore(session, problem, { finish = 0, last_chance = session.last_chance, trials = 4 })
  if not (passed[1] or host.interrupted()) then
    -- A node that froze may have held the solve up until the end, when trials no longer ask.
    session.platform.cluster:require_answers()
  end
  local result = passed[1] or give_up(session, "hpl")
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
  if #tune.session.platform.cluster.nodes == 1 then
    return math.min(run.seconds, LOCAL_LAUNCH_SECONDS)
  end
  local solving = sizes.seconds(n, first.value)
  tune.wire_seconds = math.max(solving - sizes.seconds(n, tune.rate), 0) / n ^ 2
  return math.max(run.details.seconds - solving, 0)
end

---@param plain? Untuned
---@return integer
local function baseline_rounds(plain)
  return plain and plain.slowdown >= SLOW_BASELINE and 1 or MAX_SOLVES
end

--- The order of the complete solves, and the time to set aside for them.
---@param tune BuiltinTune
---@param largest integer
---@param seconds number of the whole search
---@param launch_seconds number
---@param plain? Untuned
---@return integer n
---@return number seconds
local function plan_solves(tune, largest, seconds, launch_seconds, plain)
  local request = tune.session.request
  local sides, allowed = #request.baselines > 0 and 2 or 1, SOLVE_SHARE * seconds
  -- Generating and checking the matrix add to the time of a solve.
  local solve = launch_seconds + 1.2 * problems.seconds(tune, largest)
  -- A size that the user has set comes before a baseline that the user has not.
  local is_pinned = request.hpl_n and sides * solve < PINNED_SOLVE_SHARE * seconds
  local first_round = (sides + (plain and plain.slowdown or 0)) * solve
  if plain then
    sides = 1 + plain.slowdown * math.min(baseline_rounds(plain) / race.MIN_ROUNDS, 1)
    allowed = allowed + UNTUNED_SHARE * seconds
  end
  local round = sides * solve
  if is_pinned then
    local least = math.min(first_round, PINNED_SOLVE_SHARE * seconds)
    return largest, math.max(math.min(MAX_SOLVES * round, allowed), least)
  end
  local each = (allowed / (sides * race.MIN_ROUNDS) - launch_seconds) / 1.2
  local n = math.min(sizes.lasting(math.max(each, 0.1), tune.rate), largest)
  if tune.wire_seconds > 0 then
    n = math.min(n, math.max(math.floor(math.sqrt(math.max(each, 0.1) / tune.wire_seconds)), 300))
  end
  if request.hpl_n and n < largest then
    tune.session.store:note(
      "solving N = %d needs a larger --budget, so N = %d is solved",
      largest,
      n
    )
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

--- The winner's runs of the rounds that the baseline had no part in, as far as the time allows.
---@param tune BuiltinTune
---@param winner Standing
---@param limits RaceLimits
---@return Standing? nil if one of them fails
local function go_on_alone(tune, winner, limits)
  local problem, runs = problems.solves(tune, winner.config.n), tables.join(winner.runs)
  while #runs < race.MIN_ROUNDS do
    local result = host.now() + runs[#runs].seconds <= limits.overtime
      and trial.run(tune.session, problem, "race", runs[1].config, limits.last_chance)
    if not result or result.status == "cut" then
      break
    elseif result.status ~= "ok" then
      return nil
    end
    table.insert(runs, result)
  end
  return race.standing(winner.config, runs)
end

--- Complete solves of the first finalist that passes them, in turn with the baseline's.
---@param tune BuiltinTune
---@param finalists Config[]
---@param baseline? {config: Config, seconds: number}
---@param n integer
---@param limits RaceLimits
---@return Standing? winner
---@return Standing? baseline
local function verify(tune, finalists, baseline, n, limits)
  tune.session.store.progress:stage("hpl complete solves")
  for _, config in ipairs(finalists) do
    local entrants, solved = { { config = config, seconds = 0 }, baseline }, {}
    for _, standing in ipairs(race.run(tune.session, problems.solves(tune, n), entrants, limits)) do
      solved[standing.config] =
        tables.merge(standing, { config = sizes.with_n(standing.config, n) })
    end
    local winner, against = solved[config], baseline and solved[baseline.config]
    if winner and baseline and (limits.rounds == 1 or not against) then
      winner = go_on_alone(tune, winner, limits)
    end
    if winner then
      return winner, against
    end
  end
  return nil, nil
end

--- Tells why the baseline has no complete solve of this order.
---@param tune BuiltinTune
---@param baseline Config
---@param n integer
local function excuse_baseline(tune, baseline, n)
  local session, from = tune.session, tune.session.request.from
  local trials = session.store.journal:select({ setup = problems.solves(tune, n).setup })
  local failed = tables.find(trials, function(result)
    return result.status ~= "ok" and Space.key(result.config) == Space.key(baseline)
  end)
  local name = from and "the settings in " .. from or "the untuned settings"
  untuned.excuse(session.store, name, failed ~= nil)
end

---@param standings Standing[] of the ranking
---@param winner Standing of complete solves
---@return Standing?
local function ranking_of(standings, winner)
  return tables.find(standings, function(standing)
    return Space.key(sizes.with_n(standing.config, winner.config.n)) == Space.key(winner.config)
  end)
end

---@param tune BuiltinTune
---@param finish number
---@return Launch?
return function(tune, finish)
  local session, pinned = tune.session, tune.session.request.hpl_n
  local largest = pinned or problems.emitted_n(tune)
  local first = first_solve(tune, largest)

  local from, launch_seconds = session.request.from, learn_costs(tune, first)
  local plain = not from and untuned.probe(tune, first, finish, launch_seconds) or nil

  local seconds = math.max(finish - host.now(), 0)
  local n, solve_seconds = plan_solves(tune, largest, seconds, launch_seconds, plain)
  local solved_by = finish - PREDICTION_SHARE * seconds
  local ranked_by = solved_by - solve_seconds

  local sampled = problems.seconds(tune, largest) > problems.SAMPLED_ABOVE_SECONDS
  local ranking = sampled and problems.samples(tune, pinned, model.RANKING_SIZES, SAMPLE_SECONDS)
    or problems.solves(tune, largest)
  local baseline = plain and plain.config
    or best_baseline(tune, ranking, host.now() + (ranked_by - host.now()) / 4)
  local found = optimize.run(session, ranking, { finish = ranked_by, last_chance = ranked_by })
  local standings = found.standings
  optimize.remark_on(session.store, ranking, found)

  local finalists = tables.field(tables.join(standings, first.runs), "config")
  local expected = plain and plain.slowdown * problems.seconds(tune, n) or 0
  local rival = baseline and { config = baseline, seconds = expected }
  local winner, against = verify(tune, finalists, rival, n, {
    finish = solved_by,
    overtime = (solved_by + finish) / 2,
    last_chance = session.last_chance,
    rounds = baseline_rounds(plain),
    keep_all = true,
  })
  if baseline and not against then
    excuse_baseline(tune, baseline, n)
  end
  local samples = winner and sampled and not pinned and ranking_of(standings, winner) or nil
  local solved = { winner = winner or first, baseline = from and against }
  return outputs.write(session, {
    binary = "its built-in xhpl",
    launch = tune.solver:launch(solved.winner.config),
    install = function()
      return tune.solver:install(solved.winner.config)
    end,
    standing = solved.winner,
    finalists = rows.finalists(winner and standings or {}, ranking.basis),
    prediction = predict(tune, solved, samples, finish),
    baseline = against,
    baseline_name = plain and plain.name or from,
  })
end
