-- Makes a Benchmark of a kernel's declaration: its `tune` is one search for each of its goals.
local Alike = require("search.engine.alike")
local failure = require("support.failure")
local give_up = require("search.engine.give_up")
local kernel_problem = require("search.engine.kernel_problem")
local optimize = require("search.engine.optimize")
local platforms = require("search.machine.platform")
local race = require("search.engine.race")
local rows = require("search.engine.rows")
local subjects = require("search.engine.subjects")
local tables = require("support.tables")

local kernel_benchmark = {}

--- What the commands need of any benchmark.
---@class Benchmark
---@field name string
---@field backend Backend
---@field about? About The catalog adds it. A user's file has none.
---@field share number Of the budget.
---@field reserved_seconds? number Where it comes last, no earlier benchmark may take these.
---@field needs? Prerequisite[]
---@field parameters fun(context: Context): Parameter[]
---@field check fun(context: Context, command: string) Refuses a bad request before any work.
---@field tune fun(session: Session, finish: number): FollowUp?
---@field run fun(session: Session)
---@field emit fun(context: Context): Emitted
---@field declared? KernelBenchmark Behind a kernel benchmark.

--- A benchmark whose winner another builds on. The command takes its options and pins too.
---@class Prerequisite
---@field benchmark Benchmark
---@field fixed string[] Its parameters that the other sets, so that --set may not.
---@field reason string Tells the user so.

--- Work outside the budget, once every benchmark of the tune has had its search.
---@alias FollowUp fun(session: Session, write_reports: fun())

---@class Emitted
---@field name string Of the file.
---@field text string
---@field command? string Builds it.
---@field warnings? string[]
---@field remark? string Is told to the user after it.
---@field write? fun(out: string?): table Writes a whole folder, and gives more fields for --json.

local SHORT_BUDGET, SHORT_SEARCH = 20, 4 -- Seconds.
local LONG_TRIAL_FLOPS = 1e9
local GRACE = 0.04 -- Share of the budget by which work that is not essential may overrun.

local FINAL_RUNS = 5
local COMPARING_SECONDS = 5 -- For the builds that tell which parameters change nothing.

--- The place of a goal within its benchmark, from 1.
---@param benchmark KernelBenchmark
---@param context Context
---@param goal Goal
---@return integer
local function position_of(benchmark, context, goal)
  local labels = tables.map(kernel_problem.goals(benchmark, context), tables.describe)
  return tables.index(labels, tables.describe(goal)) or 0
end

---@param store Store
---@param benchmark KernelBenchmark
---@param goal Goal
---@param cause string
local function leave_out(store, benchmark, goal, cause)
  local subject = kernel_problem.subject(benchmark, goal)
  subject.backend_title = benchmark.backend.title
  store:note("%s, is left out: %s", subjects.label(subject), cause)
end

--- The best of several tied medians is partly luck, so where the time allows, the winner gets a
--- `final` figure from runs made after the choice.
---@type FinalRuns
kernel_benchmark.unbiased_winner = {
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
  return tables.map(kernel_problem.goals(benchmark, session), function(other)
    local group = subjects.group(kernel_problem.subject(benchmark, other))
    local ranking = other.type == goal.type
      and other.name == goal.name
      and session.store:ranking(group)
    return ranking and tables.field(ranking, "config") or nil
  end)[1]
end

--- Keeps the source of the best generated variant. It won, unless a library beat them all.
---@param session Session
---@param benchmark KernelBenchmark
---@param target Target
---@param found Found
---@param is_headline boolean
---@return KernelOrigin?
local function keep_kernel(session, benchmark, target, found, is_headline)
  local subject = kernel_problem.subject(benchmark, target.goal)
  local name = table.concat(tables.distinct({ benchmark.name, subject.metric, subject.mode }), "-")
  for _, candidate in ipairs(tables.join(found.standings, found.passed)) do
    local variant = benchmark.variant(candidate.config, target)
    local origin =
      benchmark.backend.keep(session, variant, name, is_headline and benchmark.library or nil)
    if origin or not next(variant) then
      return origin and tables.merge(origin, { config = candidate.config })
    end
  end
  return nil
end

--- Searches one goal, and publishes its winner.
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
  local group, goals =
    subjects.group(problem), kernel_problem.chosen_goals(benchmark, session, pins)
  problem.guesses = tables.join({ session.request.starts[group] }, problem.guesses)
  local others_wait = session.more_to_come
    or session.platform.kind < session.platform.cluster.nodes[#session.platform.cluster.nodes].kind
    or tables.describe(goal) ~= tables.describe(goals[#goals])
  limits = tables.merge(limits, { trials = goal.trials })
  local found =
    optimize.run(session, problem, limits, others_wait, kernel_benchmark.unbiased_winner)
  local winner = found.standings[1]
  if winner then
    optimize.remark_on(session.store, problem, found)
    session.store:keep_ranking(group, found)
  end
  if winner and rows.may_replace(session, group, winner.provisional) then
    local position = position_of(benchmark, session, goal)
    local list = rows.of_kernel(benchmark, target, winner.final or winner)
    local deadline = math.min(session.clock.now() + COMPARING_SECONDS, limits.last_chance)
    local no_effect = problem.identify
      and Alike.without_effect(session.store, problem, winner.config, deadline)
    list[1] = tables.merge(
      list[1],
      { finalists = rows.finalists(found.standings), drift = found.drift, no_effect = no_effect },
      benchmark.details and benchmark.details(found, target) or {},
      { kernel = keep_kernel(session, benchmark, target, found, position == 1) }
    )
    rows.publish(session, group, position, list)
  end
  return found
end

--- Fails where no trial passed. Running out of time is only a note while later benchmarks wait.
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
    give_up(session.store, session.platform, benchmark.name, benchmark.diagnose)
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
    leave_out(session.store, benchmark, goal, reason)
  end
end

---@param session Session
---@param benchmark KernelBenchmark
---@param pins Pins
---@param finish number
local function tune_goals(session, benchmark, pins, finish)
  local goals = kernel_problem.chosen_goals(benchmark, session, pins)
  for goal, goal_finish in optimize.schedule(goals, finish, session.clock) do
    local limits = { finish = goal_finish, last_chance = session.last_chance }
    if goal ~= goals[1] then
      limits.last_chance = math.min(limits.last_chance, finish + GRACE * session.request.budget)
      tune_optional_goal(session, benchmark, goal, pins, limits)
    elseif not tune_first_goal(session, benchmark, goal, pins, limits) then
      return
    end
  end
end

--- Kernels are tuned once for each kind of node, in equal parts of the time.
---@param session Session
---@param finish number
---@return fun(): {session: Session}?, number? next_kind With the time by which it should be done.
local function each_kind(session, finish)
  local parts = tables.map(session:kinds(), function(kind)
    return { share = 1, session = kind }
  end)
  return optimize.schedule(parts, finish, session.clock)
end

--- Tunes the headline goal on each kind of node that lacks its winner. This is for a benchmark that
--- needs that winner, and the time after `finish` for itself.
---@param session Session
---@param benchmark KernelBenchmark
---@param pins Pins
---@param finish number
---@return boolean is_tuned Every kind has a winner.
function kernel_benchmark.tune_headline(session, benchmark, pins, finish)
  for part, part_finish in each_kind(session, finish) do
    local kind, goal = part.session, kernel_problem.goals(benchmark, part.session)[1]
    local limits = { finish = part_finish, last_chance = kind.last_chance }
    limits.race_by = part_finish + GRACE * kind.request.budget
    local has_winner = kind.store:ranking(subjects.group(kernel_problem.subject(benchmark, goal)))
      or tune_goal(kind, benchmark, goal, pins, limits).standings[1]
    if not has_winner then
      return false
    end
  end
  return true
end

---@param benchmark KernelBenchmark
---@param context Context
---@param command string
local function check(benchmark, context, command)
  local pins = context.request.pins[benchmark.name]
  local goals, checked = kernel_problem.chosen_goals(benchmark, context, pins), {}
  for _, goal in ipairs(goals) do
    local target = kernel_problem.target(benchmark, context.platform, goal)
    target.any_cpu = command == "emit"
    -- A goal that was not asked for by name is left out later, with a note.
    if goal == goals[1] or command ~= "emit" and pins.type and not checked[goal.type or ""] then
      local space = kernel_problem.space(benchmark, target, pins)
      if benchmark.check then
        benchmark.check(target, space, command)
      end
      checked[goal.type or ""] = true
    end
    if target.ranks and command ~= "emit" then
      platforms.require_mpi(context.platform)
    end
  end
end

---@param benchmark KernelBenchmark
---@param session Session
---@param goal Goal
---@param pins Pins
local function run_goal(benchmark, session, goal, pins)
  local target = kernel_problem.target(benchmark, session.platform, goal)
  local problem = kernel_problem.new(session, benchmark, target, pins)
  local entrant = { config = kernel_problem.guess(benchmark, target, pins), seconds = 0 }
  local limits = { finish = math.huge, last_chance = math.huge, rounds = race.MIN_ROUNDS }
  local winner = race.run(session, problem, { entrant }, limits)[1]
    or give_up(session.store, session.platform, benchmark.name, benchmark.diagnose)
  local position = position_of(benchmark, session, goal)
  local list = rows.of_kernel(benchmark, target, winner)
  rows.publish(session, subjects.group(problem), position, list)
end

--- Runs every mode of the types that --set names, or else of the first type.
---@param benchmark KernelBenchmark
---@param session Session
local function run(benchmark, session)
  local pins = session.request.pins[benchmark.name]
  local goals = kernel_problem.chosen_goals(benchmark, session, pins)
  for _, goal in ipairs(goals) do
    local is_wanted = pins.type or goal.type == goals[1].type
    local cause = is_wanted and kernel_problem.obstacle(benchmark, session.platform, goal, pins)
    if cause then
      leave_out(session.store, benchmark, goal, cause)
    elseif is_wanted then
      run_goal(benchmark, session, goal, pins)
    end
  end
end

---@param benchmark KernelBenchmark
---@param context Context
---@return Emitted
local function emit(benchmark, context)
  local pins = context.request.pins[benchmark.name]
  local target = kernel_problem.target(
    benchmark,
    context.platform,
    kernel_problem.chosen_goals(benchmark, context, pins)[1]
  )
  target.any_cpu = true
  local variant = benchmark.variant(kernel_problem.guess(benchmark, target, pins), target)
  return benchmark.backend.emit(variant, benchmark.name)
    or failure.usage("this configuration of %s has no generated source", benchmark.name)
end

---@param benchmark KernelBenchmark
---@param context Context
---@return string? cause
local function obstacle(benchmark, context)
  return benchmark.obstacle and benchmark.obstacle(context)
end

---@param benchmark KernelBenchmark
---@return Benchmark
function kernel_benchmark.of(benchmark)
  return {
    name = benchmark.name,
    backend = benchmark.backend,
    share = benchmark.share,
    declared = benchmark,
    parameters = function(context)
      local goals = kernel_problem.goals(benchmark, context)
      local own = tables.map(goals, function(goal)
        return benchmark.parameters(kernel_problem.target(benchmark, context.platform, goal))
      end)
      return tables.join(tables.flat(own), { kernel_problem.mode_parameter(goals) })
    end,
    check = function(context, command)
      local cause = command ~= "emit" and obstacle(benchmark, context)
      if not cause then
        check(benchmark, context, command)
        context.request.sources[benchmark.name] = benchmark.fingerprint
      elseif #tables.keys(context.request.pins) == 1 then
        failure.usage("%s %s", benchmark.name, cause)
      end
    end,
    tune = function(session, finish)
      local cause = obstacle(benchmark, session)
      if cause then
        return session.store:note("%s is left out: it %s", benchmark.name, cause)
      end
      for part, part_finish in each_kind(session, finish) do
        tune_goals(part.session, benchmark, session.request.pins[benchmark.name], part_finish)
      end
    end,
    run = function(session)
      run(benchmark, session)
    end,
    emit = function(context)
      return emit(benchmark, context)
    end,
  }
end

return kernel_benchmark
