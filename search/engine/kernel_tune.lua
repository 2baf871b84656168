-- Tunes a kernel benchmark: one search for each of its goals.
local Alike = require("search.engine.alike")
local give_up = require("search.engine.give_up")
local kernel_goals = require("search.engine.kernel_goals")
local kernel_problem = require("search.engine.kernel_problem")
local kernel_results = require("search.engine.kernel_results")
local optimize = require("search.engine.optimize")
local race = require("search.engine.race")
local rows = require("search.engine.rows")
local subjects = require("search.engine.subjects")
local tables = require("support.tables")

local kernel_tune = {}

local SHORT_BUDGET, SHORT_SEARCH = 20, 4 -- seconds
local LONG_TRIAL_FLOPS = 1e9
local GRACE = 0.04 -- of the budget: how far work that is not essential may overrun

local FINAL_RUNS = 5
local COMPARING_SECONDS = 5 -- for the builds that tell which parameters change nothing

--- The best of several tied medians is partly luck, so where the time allows, the winner gets a
--- `final` figure from runs made after the choice.
---@type Sequel
kernel_tune.unbiased_winner = {
  runs = FINAL_RUNS,
  run = function(session, problem, standings, rules)
    local winner, seconds = standings[1], standings[1].runs[1].seconds
    local has_time = session.clock.now() + race.MIN_ROUNDS * seconds < rules.overtime
    if has_time and tables.index(tables.field(standings, "tied"), true) then
      local entrant = { config = winner.config, seconds = seconds }
      local again =
        race.run(session, problem, { entrant }, tables.merge(rules, { rounds = FINAL_RUNS }))[1]
      winner.final = again and #again.runs >= race.MIN_ROUNDS and again or nil
    end
  end,
}

--- A very short search halves a size that takes long, unless it can resume trials of the usual one.
---@param session Session
---@param benchmark KernelBenchmark
---@param target Target
---@param pins Pins
---@param finish number
---@return Pins
local function affordable_pins(session, benchmark, target, pins, finish)
  local usual = kernel_problem.guess(benchmark, target, pins)
  local short = session.request.budget < SHORT_BUDGET
    and finish - session.clock.now() < SHORT_SEARCH
  local flops = benchmark.workload(usual, target).flops or 0
  if pins.n or not short or flops < LONG_TRIAL_FLOPS or benchmark.nearest_size then
    return pins
  end
  local earlier =
    { type = "trial", fingerprint = session.store.fingerprint, benchmark = benchmark.name }
  for _, record in ipairs(session.store.journal:select(earlier)) do
    if record.config.n == usual.n then
      return pins
    end
  end
  return tables.merge(pins, { n = { tostring(usual.n // 2) } })
end

--- What this tune has found for the benchmark's first goal of the same type, to start from.
---@param session Session
---@param benchmark KernelBenchmark
---@param goal Goal
---@return Config[]? ranking
local function found_earlier(session, benchmark, goal)
  return tables.map(kernel_goals.all(benchmark, session), function(other)
    local group = subjects.group(kernel_problem.subject(benchmark, other))
    local ranking = other.type == goal.type
      and other.name == goal.name
      and session.store:ranking(group)
    return ranking and tables.field(ranking, "config") or nil
  end)[1]
end

---@param session Session
---@param benchmark KernelBenchmark
---@param goal Goal
---@param pins Pins
---@param limits SearchLimits
---@return Found
local function tune_goal(session, benchmark, goal, pins, limits)
  local target = kernel_problem.target(benchmark, session.platform, goal)
  pins = affordable_pins(session, benchmark, target, pins, limits.finish)
  local earlier = found_earlier(session, benchmark, goal)
  local problem = kernel_problem.new(session, benchmark, target, pins, earlier)
  local group, goals = subjects.group(problem), kernel_goals.chosen(benchmark, session, pins)
  problem.guesses = tables.join({ session.request.starts[group] }, problem.guesses)
  local others_wait = session.more_to_come
    or session.platform.kind < session.platform.cluster.nodes[#session.platform.cluster.nodes].kind
    or tables.describe(goal) ~= tables.describe(goals[#goals])
  limits = tables.merge(limits, { trials = goal.trials })
  local found = optimize.run(session, problem, limits, others_wait, kernel_tune.unbiased_winner)
  local winner = found.standings[1]
  if winner then
    optimize.remark_on(session.store, problem, found)
    session.store:keep_ranking(group, found)
  end
  if winner and rows.may_replace(session, group, winner.provisional) then
    local position = kernel_goals.position(benchmark, session, goal)
    local list = kernel_results.rows(benchmark, target, winner.final or winner)
    local deadline = math.min(session.clock.now() + COMPARING_SECONDS, limits.last_chance)
    local no_effect = problem.identify
      and Alike.without_effect(session.store, problem, winner.config, deadline)
    list[1] = tables.merge(
      list[1],
      { finalists = rows.finalists(found.standings), drift = found.drift, no_effect = no_effect },
      benchmark.details and benchmark.details(found, target) or {},
      kernel_results.write_kernel(session, benchmark, target, found, position == 1)
    )
    rows.publish(session, group, position, list)
  end
  return found
end

--- Time alone does not stop a tune that has later benchmarks to do.
---@param session Session
---@param benchmark KernelBenchmark
---@param goal Goal
---@param pins Pins
---@param limits SearchLimits
---@return boolean has_winner
local function tune_first_goal(session, benchmark, goal, pins, limits)
  local found = tune_goal(session, benchmark, goal, pins, limits)
  if #found.standings > 0 then
    return true
  elseif #found.trials > 0 or not session.more_to_come or session.clock.interrupted() then
    give_up(session, benchmark.name, benchmark.diagnose)
  end
  session.store:note(
    "%s ran out of its share of the time; it needs a larger --budget",
    benchmark.name
  )
  return false
end

---@param session Session
---@param benchmark KernelBenchmark
---@param goal Goal
---@param pins Pins
---@param limits SearchLimits
local function tune_optional_goal(session, benchmark, goal, pins, limits)
  local cause = kernel_problem.obstacle(benchmark, session.platform, goal, pins)
  local in_time = session.clock.now() < limits.finish and not session.clock.interrupted()
  local found = not cause and in_time and tune_goal(session, benchmark, goal, pins, limits)
  if not (found and found.standings[1] or session.clock.interrupted()) then
    local reason = cause
      or found and found.trials[1] and "no trial passed"
      or "it needs a larger --budget"
    local label = subjects.label(kernel_problem.subject(benchmark, goal))
    session.store:note("%s, is left out: %s", label, reason)
  end
end

--- Kernels are tuned once for each kind of node, in equal parts of the time.
---@param session Session
---@param finish number
---@return fun(): Session?, number? each kind's session, with the time by which it should be done
function kernel_tune.kinds(session, finish)
  local next_part = optimize.schedule(
    tables.map(session:kinds(), function(kind)
      return { share = 1, session = kind }
    end),
    finish
  )
  return function()
    local part, part_finish = next_part()
    return part and part.session, part_finish
  end
end

--- For a benchmark that needs this one's winner, and the time after `finish` for itself.
---@param session Session
---@param benchmark KernelBenchmark
---@param pins Pins
---@param finish number
---@return Found
function kernel_tune.headline(session, benchmark, pins, finish)
  local limits = { finish = finish, last_chance = session.last_chance }
  limits.race_by = finish + GRACE * session.request.budget
  return tune_goal(session, benchmark, kernel_goals.all(benchmark, session)[1], pins, limits)
end

---@param session Session
---@param benchmark KernelBenchmark
---@param pins Pins
---@param finish number
function kernel_tune.all(session, benchmark, pins, finish)
  local goals = kernel_goals.chosen(benchmark, session, pins)
  for goal, goal_finish in optimize.schedule(goals, finish) do
    local limits = { finish = goal_finish, last_chance = session.last_chance }
    if goal ~= goals[1] then
      limits.last_chance = math.min(limits.last_chance, finish + GRACE * session.request.budget)
      tune_optional_goal(session, benchmark, goal, pins, limits)
    elseif not tune_first_goal(session, benchmark, goal, pins, limits) then
      return
    end
  end
end

return kernel_tune
