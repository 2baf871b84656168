-- Finds a problem's best configuration in a given time: explore, then race the finalists.
local Space = require("search.engine.space")
local explore = require("search.engine.explore")
local host = require("host")
local race = require("search.engine.race")
local tables = require("support.tables")

local optimize = {}

---@class Found
---@field standings Standing[] the winner first; empty when nothing passed
---@field passed Trial[] of the search, best first
---@field trials Trial[] of the search, in order

local RACE_SHARE, MAX_FINALISTS, MIN_ROUNDS, MAX_ROUNDS = 0.35, 5, 3, 9

--- The best of the search, and the model's guess: noise in the search must not displace it.
---@param session Session
---@param problem Problem
---@param passed Trial[]
---@param seconds number
---@return Trial[]
local function finalists(session, problem, passed, seconds)
  local failed = {}
  for _, record in ipairs(session.journal:select({ type = "trial", setup = problem.setup })) do
    failed[Space.key(record.config)] = failed[Space.key(record.config)] or record.status ~= "ok"
  end
  local sound = tables.filter(passed, function(result)
    return not failed[Space.key(result.config)]
  end)
  if #sound == 0 then
    return sound
  end
  local affordable = math.floor(math.min(seconds / (MIN_ROUNDS * sound[1].seconds), MAX_FINALISTS))
  local guess = Space.key(problem.space:nearest(problem.guesses[1] or {}) or {})
  local guessed = tables.filter(sound, function(result)
    return Space.key(result.config) == guess and result.value > 0.9 * sound[1].value
  end)
  local order = tables.distinct(tables.join({ sound[1] }, guessed, sound))
  return tables.first(order, math.max(affordable, 2))
end

---@param session Session
---@param problem Problem
---@param limits Limits for both steps together
---@return Found
function optimize.run(session, problem, limits)
  local finish, last_chance = limits.finish, limits.last_chance
  local label = ("%s %s %s"):format(problem.benchmark, problem.metric, problem.mode)
  session.progress:stage(label .. ": search")
  local passed, all = explore(session, problem, {
    finish = finish - RACE_SHARE * (finish - host.now()),
    last_chance = last_chance,
    trials = limits.trials,
  })
  session.progress:stage(label .. ": race")
  local chosen = finalists(session, problem, passed, finish - host.now())
  if problem.prepare then
    problem.prepare(tables.field(chosen, "config"), last_chance)
  end
  local rules = { finish = finish, last_chance = last_chance, rounds = MAX_ROUNDS }
  return { standings = race.run(session, problem, chosen, rules), passed = passed, trials = all }
end

--- Divides the time up to `finish` by weight. What one part leaves unused goes to the later ones.
---@param parts {share: number}[]
---@param finish number
---@return fun(): any, number? each part, with the time by which it should be done
function optimize.schedule(parts, finish)
  local index = 0
  return function()
    index = index + 1
    local remaining = 0
    for later = index, #parts do
      remaining = remaining + parts[later].share
    end
    local part, now = parts[index], host.now()
    return part, part and now + math.max(finish - now, 0) * part.share / remaining
  end
end

return optimize
