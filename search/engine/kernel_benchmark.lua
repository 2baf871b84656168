-- Gives a kernel benchmark's file its `tune`, `run` and `emit`.
local Cache = require("generator.cache")
local Space = require("search.engine.space")
local failure = require("support.failure")
local host = require("host")
local kernel_problem = require("search.engine.kernel_problem")
local optimize = require("search.engine.optimize")
local race = require("search.engine.race")
local rows = require("search.engine.rows")
local tables = require("support.tables")

---@class Emitted
---@field name string of the file
---@field text string
---@field command? string builds it

--- What the commands need of any benchmark. `context` has the machine, tools and request.
---@class Benchmark
---@field name string
---@field share number of the budget
---@field parameters fun(context: Context): Parameter[]
---@field check fun(context: Context, command: string) refuses a bad request before any work
---@field tune fun(session: Session, finish: number)
---@field run fun(session: Session)
---@field emit fun(context: Context): Emitted

local SHORT_BUDGET, SHORT_SEARCH = 20, 4 -- seconds
local LONG_TRIAL_FLOPS = 1e9
local GRACE = 0.04 -- of the budget: how far work that is not essential may overrun

---@param benchmark KernelBenchmark
---@param pins Pins
---@return Goal[]
local function chosen_goals(benchmark, pins)
  local types = tables.map(pins.type or { "double", "float" }, function(word)
    return Space.parse_value({ "type", { "double", "float" }, doc = "" }, word)
  end)
  return tables.filter(benchmark.goals, function(goal)
    return tables.index(types, goal.type)
  end)
end

---@param benchmark KernelBenchmark
---@param target Target
---@param standings Standing[]
---@return Row[]
local function rows_of(benchmark, target, standings)
  local winner, list = standings[1], {}
  for index, timed in ipairs(benchmark.workload(winner.config, target).timed) do
    local values = tables.map(winner.runs, function(run)
      return run.details.rates[index]
    end)
    list[index] = rows.measured({
      benchmark = benchmark.name,
      metric = timed.metric,
      mode = target.goal.mode,
      threads = #target.cpus,
      config = winner.config,
      shape = timed.shape,
      provisional = winner.provisional,
    }, values)
  end
  return list
end

--- Writes the best generated variant. It is the winner, unless a library beat them all.
---@param session Session
---@param benchmark KernelBenchmark
---@param target Target
---@param found Found
---@return table fields for the first row
local function write_kernel(session, benchmark, target, found)
  local goal, folder = target.goal, session.folder --[[@as Folder]]
  for _, candidate in ipairs(tables.join(found.standings, found.passed)) do
    local recipe = benchmark.variant(candidate.config, target).recipe
    local built = recipe and session.cache:build({ recipe }, session.last_chance)[1]
    if recipe and built and built.path then
      local name = ("%s-%s-%s"):format(benchmark.name, goal.type, goal.mode)
      local file = folder:write_kernel(name, recipe)
      local library = goal == benchmark.goals[1] and benchmark.library or nil
      if library then
        folder:install(library, built.path)
      end
      local kernel = { config = candidate.config, library = library, file = file }
      kernel.sha256 = host.sha256(recipe.source)
      return { kernel = kernel }
    end
  end
  return {}
end

--- The model's guess, as far as the pins allow.
---@param benchmark KernelBenchmark
---@param target Target
---@param pins Pins
---@return Config
local function guessed(benchmark, target, pins)
  local guess = benchmark.guesses(tables.merge(target, { isa = pins.isa and pins.isa[1] }))[1]
  return kernel_problem.space(benchmark, target, pins):nearest(guess) or {}
end

--- A very short search halves a size that takes long, unless it can resume trials of the usual one.
---@param session Session
---@param benchmark KernelBenchmark
---@param target Target
---@param pins Pins
---@param finish number
---@return Pins
local function affordable_pins(session, benchmark, target, pins, finish)
  local usual = guessed(benchmark, target, pins)
  local short = session.request.budget < SHORT_BUDGET and finish - host.now() < SHORT_SEARCH
  if pins.n or not short or benchmark.workload(usual, target).flops < LONG_TRIAL_FLOPS then
    return pins
  end
  local earlier = { type = "trial", fingerprint = session.fingerprint, benchmark = benchmark.name }
  for _, record in ipairs(session.journal:select(earlier)) do
    if record.config.n == usual.n then
      return pins
    end
  end
  return tables.merge(pins, { n = { tostring(usual.n // 2) } })
end

---@param session Session
---@param benchmark KernelBenchmark
---@param goal Goal
---@param pins Pins
---@param limits Limits
---@return Found
local function tune_goal(session, benchmark, goal, pins, limits)
  local target = kernel_problem.target(session, goal)
  pins = affordable_pins(session, benchmark, target, pins, limits.finish)
  local group = ("%s %s %s"):format(benchmark.name, goal.type, goal.mode)
  local earlier = session.found[group:gsub("%a+$", "node")]
  local problem = kernel_problem.new(session, benchmark, target, pins, earlier)
  local found = optimize.run(session, problem, tables.merge(limits, { trials = goal.trials }))
  local winner = found.standings[1]
  if winner then
    session.found[group] = found
  end
  if winner and session:supersedes(group, winner.provisional) then
    local list = rows_of(benchmark, target, found.standings)
    list[1] = tables.merge(
      list[1],
      { finalists = rows.finalists(found.standings) },
      benchmark.details and benchmark.details(found, target) or {},
      write_kernel(session, benchmark, target, found)
    )
    session:publish(group, tables.index(benchmark.goals, goal) or 0, list)
  end
  return found
end

--- Time alone does not stop a tune that has later benchmarks to do.
---@param session Session
---@param benchmark KernelBenchmark
---@param goal Goal
---@param pins Pins
---@param limits Limits
---@return boolean has_winner
local function tune_first_goal(session, benchmark, goal, pins, limits)
  local found = tune_goal(session, benchmark, goal, pins, limits)
  if #found.standings > 0 then
    return true
  elseif #found.trials > 0 or not session.more_to_come or host.interrupted() then
    session:give_up(benchmark.name)
  end
  session:note("%s ran out of its share of the time; it needs a larger --budget", benchmark.name)
  return false
end

---@param session Session
---@param benchmark KernelBenchmark
---@param goal Goal
---@param pins Pins
---@param limits Limits
local function tune_optional_goal(session, benchmark, goal, pins, limits)
  local possible, cause =
    pcall(kernel_problem.space, benchmark, kernel_problem.target(session, goal), pins)
  local in_time = host.now() < limits.finish and not host.interrupted()
  local found = possible and in_time and tune_goal(session, benchmark, goal, pins, limits)
  if not (found and found.standings[1] or host.interrupted()) then
    local reason = not possible and tostring(cause)
      or found and found.trials[1] and "no trial passed"
      or "it needs a larger --budget"
    session:note(
      "%s, is left out: %s",
      optimize.label(benchmark.name, goal.type, goal.mode),
      reason
    )
  end
end

---@class KernelCommands: Benchmark
---@field declaration KernelBenchmark
---@field tune_headline fun(session: Session, pins: Pins, finish: number): Found
---@field guess fun(context: Context, pins: Pins): Config for the headline goal

---@param benchmark KernelBenchmark
---@return KernelCommands
return function(benchmark)
  local commands = { name = benchmark.name, share = benchmark.share, declaration = benchmark }

  ---@param context Context
  ---@return Pins
  local function pins_of(context)
    return context.request.pins[benchmark.name]
  end

  function commands.parameters(context)
    return benchmark.parameters(kernel_problem.target(context, benchmark.goals[1]))
  end

  function commands.check(context, command)
    for _, goal in ipairs(chosen_goals(benchmark, pins_of(context))) do
      local target = kernel_problem.target(context, goal)
      target.any_cpu = command == "emit"
      kernel_problem.space(benchmark, target, pins_of(context))
      if command ~= "tune" or not pins_of(context).type then
        return
      end
    end
  end

  function commands.guess(context, pins)
    return guessed(benchmark, kernel_problem.target(context, benchmark.goals[1]), pins)
  end

  --- For a benchmark that needs this one's winner, and the time after `finish` for itself.
  function commands.tune_headline(session, pins, finish)
    local limits = { finish = finish, last_chance = session.last_chance }
    limits.race_by = finish + GRACE * session.request.budget
    return tune_goal(session, benchmark, benchmark.goals[1], pins, limits)
  end

  function commands.tune(session, finish)
    local pins = pins_of(session)
    local goals = chosen_goals(benchmark, pins)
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

  function commands.run(session)
    local pins = pins_of(session)
    local goals = chosen_goals(benchmark, pins)
    for position, goal in ipairs(goals) do
      if goal.type == goals[1].type then
        local target = kernel_problem.target(session, goal)
        local problem = kernel_problem.new(session, benchmark, target, pins)
        local entrant = { config = guessed(benchmark, target, pins), seconds = 0 }
        local limits = { finish = math.huge, last_chance = math.huge, rounds = race.MIN_ROUNDS }
        local standings = race.run(session, problem, { entrant }, limits)
        if #standings == 0 then
          session:give_up(benchmark.name)
        end
        session:publish(goal.mode, position, rows_of(benchmark, target, standings))
      end
    end
  end

  function commands.emit(context)
    local pins = pins_of(context)
    local target = kernel_problem.target(context, chosen_goals(benchmark, pins)[1])
    target.any_cpu = true
    local config = guessed(benchmark, target, pins)
    local recipe = benchmark.variant(config, target).recipe
      or failure.usage("%s is a library, and has no source to write", config.kernel)
    local command = Cache.shell_command(recipe, benchmark.name)
    return { name = benchmark.name .. ".c", text = recipe.source, command = command }
  end

  return commands
end
