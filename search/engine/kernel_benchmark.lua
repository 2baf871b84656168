-- Gives a kernel benchmark's file its `tune`, `run` and `emit`.
local Cache = require("generator.cache")
local failure = require("support.failure")
local give_up = require("search.engine.give_up")
local kernel_goals = require("search.engine.kernel_goals")
local kernel_problem = require("search.engine.kernel_problem")
local kernel_results = require("search.engine.kernel_results")
local kernel_tune = require("search.engine.kernel_tune")
local race = require("search.engine.race")
local rows = require("search.engine.rows")
local subjects = require("search.engine.subjects")
local tables = require("support.tables")
local toolchain = require("generator.toolchain")

---@class Emitted
---@field name string of the file
---@field text string
---@field command? string builds it
---@field project? FpgaProject all of the folder, for an FPGA

--- What the commands need of any benchmark. `context` has the machine, tools and request.
---@class Benchmark
---@field name string
---@field backend? string c, unless given
---@field share number of the budget
---@field parameters fun(context: Context): Parameter[]
---@field check fun(context: Context, command: string) refuses a bad request before any work
---@field tune fun(session: Session, finish: number)
---@field run fun(session: Session)
---@field emit fun(context: Context): Emitted
---@field declared? KernelBenchmark behind a kernel benchmark
---@field design? FpgaDesign behind one for an FPGA

---@param benchmark KernelBenchmark
---@param context Context
---@param command string
local function check(benchmark, context, command)
  local pins = context.request.pins[benchmark.name]
  local goals, checked = kernel_goals.chosen(benchmark, context, pins), {}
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
      context.platform.tools.mpirun = context.platform.allocation.launcher
        or toolchain.find("mpirun")
      toolchain.require_own_mpi(context.platform.tools.mpirun)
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
    or give_up(session, benchmark.name, benchmark.diagnose)
  local position = kernel_goals.position(benchmark, session, goal)
  local list = kernel_results.rows(benchmark, target, winner)
  rows.publish(session, subjects.group(problem), position, list)
end

--- Every mode of the types that --set names, or else of the first.
---@param benchmark KernelBenchmark
---@param session Session
local function run(benchmark, session)
  local pins = session.request.pins[benchmark.name]
  local goals = kernel_goals.chosen(benchmark, session, pins)
  for _, goal in ipairs(goals) do
    local is_wanted = pins.type or goal.type == goals[1].type
    local cause = is_wanted and kernel_problem.obstacle(benchmark, session.platform, goal, pins)
    if cause then
      local label = subjects.label(kernel_problem.subject(benchmark, goal))
      session.store:note("%s, is left out: %s", label, cause)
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
    kernel_goals.chosen(benchmark, context, pins)[1]
  )
  target.any_cpu = true
  local variant = benchmark.variant(kernel_problem.guess(benchmark, target, pins), target)
  if variant.file then
    return variant.file
  elseif variant.opencl then
    return { name = benchmark.name .. ".cl", text = variant.opencl }
  end
  local recipe = variant.recipe
    or failure.usage("this configuration of %s has no generated source", benchmark.name)
  local command = Cache.shell_command(recipe, benchmark.name)
  return { name = benchmark.name .. ".c", text = recipe.source, command = command }
end

---@param benchmark KernelBenchmark
---@param context Context
---@return string? cause
local function obstacle(benchmark, context)
  return benchmark.obstacle and benchmark.obstacle(context)
end

---@param benchmark KernelBenchmark
---@return Benchmark
return function(benchmark)
  return {
    name = benchmark.name,
    backend = benchmark.backend,
    share = benchmark.share,
    declared = benchmark,
    parameters = function(context)
      local goals = kernel_goals.all(benchmark, context)
      local own = tables.map(goals, function(goal)
        return benchmark.parameters(kernel_problem.target(benchmark, context.platform, goal))
      end)
      return tables.join(tables.join(table.unpack(own)), { kernel_goals.mode_parameter(goals) })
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
      for kind, kind_finish in kernel_tune.kinds(session, finish) do
        kernel_tune.all(kind, benchmark, session.request.pins[benchmark.name], kind_finish)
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
