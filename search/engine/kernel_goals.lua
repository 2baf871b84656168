-- Which of a kernel benchmark's searches a command makes.
local Space = require("search.engine.space")
local failure = require("support.failure")
local tables = require("support.tables")

local kernel_goals = {}

---@param benchmark KernelBenchmark
---@param context Context
---@return Goal[]
function kernel_goals.all(benchmark, context)
  local goals = benchmark.goals
  return type(goals) == "function" and goals(context) or goals --[[@as Goal[] ]]
end

---@param goal Goal
---@return string
local function mode_word(goal)
  return goal.name or goal.mode
end

---@param goal Goal
---@return string?
local function type_word(goal)
  return goal.type
end

--- What --set mode= takes.
---@param goals Goal[]
---@return Parameter
function kernel_goals.mode_parameter(goals)
  return { "mode", tables.distinct(tables.map(goals, mode_word)), doc = "which searches to make" }
end

---@param goals Goal[]
---@param name string
---@param words? string[]
---@param word_of fun(goal: Goal): string?
---@return Goal[]
local function narrowed(goals, name, words, word_of)
  local parameter = { name, tables.distinct(tables.map(goals, word_of)), doc = "" }
  if not (words and parameter[2][1]) then
    return goals
  end
  local wanted = tables.map(words, function(word)
    return Space.parse_value(parameter, word)
  end)
  return tables.filter(goals, function(goal)
    return tables.index(wanted, word_of(goal))
  end)
end

--- Those that the pins of `type` and `mode` leave; never none.
---@param benchmark KernelBenchmark
---@param context Context
---@param pins Pins
---@return Goal[]
function kernel_goals.chosen(benchmark, context, pins)
  local goals = kernel_goals.all(benchmark, context)
  local types = tables.distinct(tables.map(goals, type_word))
  for _, word in ipairs(benchmark.backend and types[1] and pins.type or {}) do
    if not tables.index(types, word:lower()) then
      local format = "%s does not run in %s on %s; its types there are: %s"
      failure.usage(
        format,
        benchmark.name,
        word,
        context.platform.device.name,
        table.concat(types, ", ")
      )
    end
  end
  goals = tables.filter(goals, function(goal)
    return not goal.on_request or pins.mode or context.request.everything
  end)
  return narrowed(narrowed(goals, "type", pins.type, type_word), "mode", pins.mode, mode_word)
end

--- Of a goal within its benchmark, from 1.
---@param benchmark KernelBenchmark
---@param context Context
---@param goal Goal
---@return integer
function kernel_goals.position(benchmark, context, goal)
  local labels = tables.map(kernel_goals.all(benchmark, context), tables.describe)
  return tables.index(labels, tables.describe(goal)) or 0
end

return kernel_goals
