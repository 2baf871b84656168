-- Finds a problem's best configuration in a given time: explore, then race the finalists.
local Recheck = require("search.engine.recheck")
local Space = require("search.engine.space")
local explore = require("search.engine.explore")
local noise = require("search.engine.noise")
local race = require("search.engine.race")
local subjects = require("search.engine.subjects")
local tables = require("support.tables")
local text = require("support.text")
local trial = require("search.engine.trial")

local optimize = {}

---@class Found
---@field standings Standing[] the winner first; empty when nothing passed
---@field passed Trial[] of the search, best first, without any that failed later
---@field trials Trial[] of the search, in order
---@field exhausted? boolean every configuration has been tried
---@field drift? Drift

--- More runs of the winner, after the race. Should one fail, the race is held again without it.
---@class FinalRuns
---@field runs integer How many the race leaves time for.
---@field run fun(session: any, problem: Problem, standings: Standing[], rules: RaceLimits)

local MAX_FINALISTS, MAX_ROUNDS = 8, 15
local WITHIN_NOISE = 0.7 -- A guess with this share of the best trial's merit may have been unlucky.
local NOTABLE_DRIFT = 0.1

--- These are shares of a problem's time. Overtime is at the cost of later problems.
local RACE_SHARE, OVERTIME_SHARE, STRETCH_SHARE = 0.35, 0.6, 0.4

--- A finalist beyond the fifth needs time for this many rounds of all, or it only thins the race.
local FEW_FINALISTS, AMPLE_ROUNDS = 5, 9

--- Leaves out the configurations that have failed since they last passed in a search.
---@generic T: Trial|Standing
---@param store Store
---@param problem Problem
---@param passed T[]
---@return T[]
local function still_sound(store, problem, passed)
  local failed = {}
  for _, record in ipairs(store.journal:select({ type = "trial", setup = problem.setup })) do
    if record.status ~= "ok" and record.phase ~= "search" then
      failed[Space.key(record.config)] = true
    elseif record.status == "ok" and noise.stands(record) and next(failed) then
      failed[Space.key(record.config)] = nil
    end
  end
  return tables.filter(passed, function(result)
    return not (next(failed) and failed[Space.key(result.config)])
  end)
end

---@generic T: Trial|Standing
---@param problem Problem
---@param results T[]
---@param position integer among the guesses
---@return T?
local function guessed(problem, results, position)
  local guess = problem.guesses[position]
  local key = guess and Space.key(problem.space:nearest(guess) or {})
  return key
    and tables.find(results, function(result)
      return Space.key(result.config) == key
    end)
end

--- The best of the search, and the model's first two guesses: a slow moment of the machine during
--- their one trial must not rule them out.
---@param problem Problem
---@param sound Trial[] best first, not empty
---@param seconds number
---@return Trial[]
local function finalists(problem, sound, seconds)
  local runs = seconds / sound[1].seconds
  local affordable = math.max(
    math.min(runs / race.MIN_ROUNDS, FEW_FINALISTS),
    math.min(runs / AMPLE_ROUNDS, MAX_FINALISTS)
  )
  local near = tables.filter(sound, function(result)
    return trial.merit(result.value / sound[1].value, problem.better) > WITHIN_NOISE
  end)
  local order = tables.join(
    { sound[1], guessed(problem, near, 1) },
    { sound[2] },
    { guessed(problem, near, 2) },
    tables.first(sound, 2 * MAX_FINALISTS)
  )
  return tables.first(tables.distinct(order), math.floor(math.max(affordable, 2)))
end

---@param session SearchContext
---@param problem Problem
---@param sound Trial[] best first, not empty
---@param rules RaceLimits
---@param final? FinalRuns
---@return Standing[] none where every finalist fails
local function decide(session, problem, sound, rules, final)
  local chosen = finalists(problem, sound, rules.finish - session.clock.now())
  if problem.prepare then
    problem.prepare(tables.field(chosen, "config"), rules.last_chance)
  end
  local finish = rules.finish - (final and final.runs or 0) * sound[1].seconds
  local standings = race.run(session, problem, chosen, tables.merge(rules, { finish = finish }))
  local holder = guessed(problem, standings, 1)
  standings = holder and race.defended(standings, holder) or standings
  if not (final and standings[1]) then
    return standings
  end
  final.run(session, problem, standings, rules)
  return still_sound(session.store, problem, { standings[1] })[1] and standings or {}
end

--- Explores, and checks the journal's trials again where they may be stale.
---@param session SearchContext
---@param problem Problem
---@param limits SearchLimits
---@return Trial[] passed best first
---@return Trial[] all in order
---@return Search search
local function explore_and_recheck(session, problem, limits)
  local recheck = problem.identify and Recheck.new(session, problem)
  if recheck then
    recheck:first(limits)
  end
  local passed, all, search = explore(session, problem, limits)
  if not search.exhausted or search.resumed == 0 then
    return passed, all, search
  elseif search.resumed == #all and not still_sound(session.store, problem, passed)[1] then
    -- All failed in earlier tunes, perhaps for a cause that has been put right since.
    return explore(session, problem, tables.merge(limits, { afresh = true }))
  elseif recheck and recheck:rest(search.finish) then
    session.store.progress.trials = session.store.progress.trials - #all
    return explore(session, problem, tables.merge(limits, { trials = search.allowed }))
  end
  return passed, all, search
end

---@param session SearchContext
---@param problem Problem
---@param limits SearchLimits For the search and the race together.
---@param others_wait? boolean Later searches may be given time, or lose some.
---@param final? FinalRuns
---@return Found
function optimize.run(session, problem, limits, others_wait, final)
  local finish, seconds = limits.finish, math.max(limits.finish - session.clock.now(), 0)
  local label = subjects.label(problem)
  session.store.progress:stage(label .. ": search")
  local last_chance = math.min(limits.race_by or math.huge, limits.last_chance)
  local searching = tables.merge(limits, {
    finish = finish - RACE_SHARE * seconds,
    stretch = others_wait and STRETCH_SHARE * seconds or nil,
    latest = last_chance - RACE_SHARE * seconds,
  })
  local passed, all, search = explore_and_recheck(session, problem, searching)
  finish = finish + (search.finish - searching.finish)
  local rules = {
    finish = math.min(finish, last_chance),
    overtime = math.min(finish + OVERTIME_SHARE * seconds, last_chance),
    last_chance = last_chance,
    rounds = MAX_ROUNDS,
  }
  local standings, sound = {}, still_sound(session.store, problem, passed)
  -- Where every finalist fails, the next best take their places.
  while #standings == 0 and #sound > 0 do
    session.store.progress:stage(label .. ": race")
    standings = decide(session, problem, sound, rules, final)
    sound = still_sound(session.store, problem, sound)
  end
  return {
    standings = standings,
    passed = sound,
    trials = all,
    exhausted = search.exhausted and not search.gave_up,
    drift = noise.drift(search.references),
  }
end

--- Tells the user how a search went. Drift is noted only once, since each row has its own.
---@param store Store
---@param problem Problem
---@param found Found
function optimize.remark_on(store, problem, found)
  local label, drift = subjects.label(problem), found.drift
  if found.exhausted and #found.trials > 1 then
    local format = "%s: the search ended early, with all %d configurations tried"
    store:note(format, label, #found.trials)
  end
  if drift and drift.change > NOTABLE_DRIFT and store:is_news("drift") then
    store:note(
      "this machine is busy or its pace drifts: during the search of %s, one fixed variant gave %s "
        .. "to %s %s; figures may be worse than its best, and close variants misranked",
      label,
      text.figure(drift.spread[1]),
      text.figure(drift.spread[2]),
      problem.unit or "GFLOP/s"
    )
  end
end

--- Divides the time up to `finish` by weight. What one part leaves unused goes to the later ones.
---@param parts {share: number}[]
---@param finish number
---@param clock Clock
---@return fun(): any, number? each part, with the time by which it should be done
function optimize.schedule(parts, finish, clock)
  local index = 0
  return function()
    index = index + 1
    local remaining = 0
    for later = index, #parts do
      remaining = remaining + parts[later].share
    end
    local part, now = parts[index], clock.now()
    return part, part and now + math.max(finish - now, 0) * part.share / remaining
  end
end

return optimize
