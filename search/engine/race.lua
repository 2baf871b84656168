-- Times finalists again, in turn, so that drift and luck fall on all of them alike.
local statistics = require("support.statistics")
local tables = require("support.tables")
local trial = require("search.engine.trial")

local race = {}

---@class Standing
---@field config Config
---@field runs Trial[] fresh ones, unless `provisional`
---@field value number their median
---@field spread number[]
---@field better? "higher"|"lower"
---@field provisional? boolean there was no time for a fresh run: this is the search's own
---@field final? Standing of a winner: later runs, which had no part in the choice
---@field tied? boolean cannot be told from the winner

---@class RaceLimits
---@field finish number no round starts that is likely to end later
---@field overtime? number but the rounds that a median needs may go on to here
---@field last_chance number the first finalist's first run may go on to here
---@field rounds integer
---@field keep_all? boolean even those that have clearly lost

--- The fewest runs that make a median and a spread.
race.MIN_ROUNDS = 3

--- Fewer runs than that say little about their own spread, so they are given this much.
local ASSUMED_NOISE = 0.02

local STANDARD_ERRORS = 2

--- Spreads only widen, so from this round on a loser is also found by its paired differences.
local TESTED_ROUNDS = 6

---@param config Config
---@param runs Trial[] not empty
---@return Standing
function race.standing(config, runs)
  local values = tables.field(runs, "value")
  local median, spread = statistics.median(values), statistics.spread(values)
  return { config = config, runs = runs, value = median, spread = spread, better = runs[1].better }
end

--- Whether the runs of the two overlap.
---@param a Standing
---@param b Standing
---@return boolean
function race.tied(a, b)
  local margin = math.min(#a.runs, #b.runs) < race.MIN_ROUNDS and 1 + ASSUMED_NOISE or 1
  return a.spread[1] <= b.spread[2] * margin and b.spread[1] <= a.spread[2] * margin
end

---@param entrants {config: Config, runs: Trial[], out: boolean?}[]
---@param out boolean
---@return Standing[] of those that are out, or are not; fastest first
local function ranked(entrants, out)
  local standings = tables.map(entrants, function(entrant)
    local counts = #entrant.runs > 0 and (entrant.out or false) == out
    return counts and race.standing(entrant.config, entrant.runs) or nil
  end)
  return tables.ranked(standings, function(standing)
    return trial.merit(standing.value, standing.better)
  end)
end

--- Fastest first, but one that is out stays behind: it was spared the later rounds, in which the
--- machine may have slowed. Those that tie with the winner are marked.
---@param entrants {config: Config, runs: Trial[], out: boolean?}[]
---@return Standing[]
function race.standings(entrants)
  local standings = tables.join(ranked(entrants, false), ranked(entrants, true))
  for place = 2, #standings do
    standings[place].tied = race.tied(standings[1], standings[place])
  end
  return standings
end

--- Whether the challenger was faster, round for round, by more than the noise between rounds.
---@param challenger Standing
---@param holder Standing
---@return boolean
local function beats(challenger, holder)
  local gains = tables.map(
    tables.range(1, math.min(#challenger.runs, #holder.runs)),
    function(round)
      local ratio = challenger.runs[round].value / holder.runs[round].value
      return math.log(trial.merit(ratio, holder.better))
    end
  )
  local mean, standard_error = statistics.mean_and_error(gains)
  return mean > (#gains < race.MIN_ROUNDS and ASSUMED_NOISE or STANDARD_ERRORS * standard_error)
end

--- Among several noisy finalists the fastest is often just the luckiest. So the holder keeps the
--- first place against those that tie with it, and have not beaten it.
---@param standings Standing[] fastest first
---@param holder Standing one of them
---@return Standing[]
function race.defended(standings, holder)
  local winner = tables.find(standings, function(standing)
    return standing == holder or not race.tied(standing, holder) or beats(standing, holder)
  end)
  local order = tables.distinct(tables.join({ winner }, standings))
  for place, standing in ipairs(order) do
    standing.tied = place > 1 and race.tied(winner, standing) or nil
  end
  return order
end

---@class Entrant
---@field config Config
---@field runs Trial[]
---@field seconds number of its last run
---@field out? boolean
---@field failed? boolean

---@param entrants Entrant[]
local function drop_losers(entrants)
  local leader = race.standings(entrants)[1]
  for _, entrant in ipairs(entrants) do
    if not entrant.out then
      local standing = race.standing(entrant.config, entrant.runs)
      local is_beaten = #entrant.runs >= TESTED_ROUNDS and beats(leader, standing)
      entrant.out = is_beaten or not race.tied(leader, standing)
    end
  end
end

---@param session SearchContext
---@param problem Problem
---@param entrants Entrant[]
---@param round integer
---@param limits RaceLimits
---@return boolean complete
local function run_round(session, problem, entrants, round, limits)
  local running, seconds = {}, 0
  for _, entrant in ipairs(entrants) do
    if not entrant.out then
      -- Alternate rounds run backwards, which cancels a steady drift.
      table.insert(running, round % 2 == 0 and 1 or #running + 1, entrant)
      seconds = seconds + entrant.seconds
    end
  end
  local finish = round <= race.MIN_ROUNDS and limits.overtime or limits.finish
  if round > 1 and session.clock.now() + seconds > finish then
    return false
  end
  for _, entrant in ipairs(running) do
    local needed = #race.standings(entrants) == 0
    if not needed and round == 1 and session.clock.now() + entrant.seconds > finish then
      return false
    end
    local deadline = math.min(needed and math.huge or finish + seconds, limits.last_chance)
    local result = trial.run(session, problem, "race", entrant.config, deadline)
    if result.status == "cut" then
      return false
    elseif result.status == "ok" then
      table.insert(entrant.runs, result)
      entrant.seconds = result.seconds
    else
      entrant.runs, entrant.out, entrant.failed = {}, true, true
    end
  end
  return true
end

--- A finalist that fails once is out. Where no fresh run could be made, the first finalist that
--- has a figure from the search stands, marked as provisional.
---@param session SearchContext
---@param problem Problem
---@param finalists {config: Config, seconds: number, value: number?}[] likeliest first
---@param limits RaceLimits
---@return Standing[]
function race.run(session, problem, finalists, limits)
  local entrants = tables.map(finalists, function(finalist)
    return { config = finalist.config, runs = {}, seconds = finalist.seconds }
  end)
  for round = 1, math.min(limits.rounds, session.pacing.max_rounds) do
    if not run_round(session, problem, entrants, round, limits) then
      break
    elseif round >= race.MIN_ROUNDS and not limits.keep_all then
      drop_losers(entrants)
    end
  end
  local standings = race.standings(entrants)
  for index, finalist in ipairs(finalists) do
    if #standings == 0 and finalist.value and not entrants[index].failed then
      standings[1] = race.standing(finalist.config, { finalist })
      standings[1].provisional = true
    end
  end
  return standings
end

return race
