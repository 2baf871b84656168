-- The second form of a benchmark file: any command that prints a figure.
local Limits = require("search.benchmarks.user.limits")
local Scope = require("search.benchmarks.user.scope")
local backends = require("search.backends.all")
local command_trial = require("search.benchmarks.user.command_trial")
local fields = require("support.userfile.fields")
local files = require("support.files")
local json = require("support.json")
local printed = require("search.benchmarks.user.printed")
local secrets = require("support.secrets")
local tables = require("support.tables")

--- What one configuration runs.
---@class Plan
---@field argv string[]
---@field build? string[]
---@field env table<string, string>
---@field file? Emitted the rendered template

---@type Schema
local SCHEMA = {
  command = "list|function!",
  environment = "table|function",
  build = "list|function",
  template = "text",
  n = "count",
  figure = "text|function!",
  unit = "text!",
  better = "text!",
  verify = "text|function",
}

local DIRECTIONS = { "higher", "lower" }

--- Commands run in a folder of their own. A program's relative path leads from the benchmark file,
--- unless the build step may have made it.
---@param scope Scope
---@param field "command"|"build"
---@param config Config
---@param target Target
---@return string[]?
local function argv_of(scope, field, config, target)
  local source, words = scope.source, scope:value(field, config, target)
  if words == nil then
    return nil
  end
  local argv =
    tables.map(fields.expect_each(source, { field }, field, words, "text|number"), fields.word)
  if not argv[1] then
    source:refuse({ field }, "%s is empty; its first word names the program", field)
  elseif argv[1]:find("/") and not (field == "command" and source.declared.build) then
    argv[1] = source:here(argv[1])
  end
  return argv
end

---@param scope Scope
---@param config Config
---@param target Target
---@return table<string, string>
local function variables_of(scope, config, target)
  local source, trail, env = scope.source, { "environment" }, {}
  local given = scope:value("environment", config, target) or {}
  for name, value in pairs(fields.expect(source, trail, "environment", given, "table")) do
    if type(name) ~= "string" or not name:find("^[%a_][%w_]*$") then
      source:refuse(trail, "environment is a table such as { OMP_NUM_THREADS = 4 }")
    end
    env[name] = fields.word(fields.expect(source, trail, name, value, "text|number"))
  end
  return env
end

---@param scope Scope
---@param template? Text
---@param config Config
---@param target Target
---@return Plan
local function plan_of(scope, template, config, target)
  return {
    argv = argv_of(scope, "command", config, target),
    build = argv_of(scope, "build", config, target),
    env = variables_of(scope, config, target),
    file = template and {
      name = files.basename(template.path):gsub("(.)%.in$", "%1"),
      text = scope:render(template, config, target),
    },
  }
end

--- Refuses a program that is not there, and makes every file that the words name count.
---@param source Source
---@param field string
---@param argv string[]
---@param must_exist boolean
local function check_words(source, field, argv, must_exist)
  local is_built = argv[1]:find("^[^/].*/")
  local program = not is_built and files.which(argv[1])
  if must_exist and not (program or is_built) then
    local hint = argv[1]:find("%s") and "; there is no shell, so give each word by itself" or ""
    source:refuse({ field }, "the program %s is missing, or not executable%s", argv[1], hint)
  end
  for _, word in ipairs(tables.join({ program or nil }, argv)) do
    if word:find("^/") and files.kind(word) == "file" then
      source:here(word)
    end
  end
end

--- The command as one would type it, for the winner's row.
---@param plan Plan
---@return table fields
local function typed(plan)
  local settings = tables.map(tables.keys(plan.env), function(name)
    return name .. "=" .. secrets.shell_word(plan.env[name])
  end)
  local function line(argv)
    return argv and table.concat(tables.join(settings, tables.map(argv, secrets.shell_word)), " ")
  end
  local words = tables.join(plan.argv, plan.build or {}, tables.values(plan.env))
  local variables = secrets.marks(secrets.within(words))
  return { command = line(plan.argv), build = line(plan.build), variables = variables }
end

---@param source Source
---@return FormParts
local function read(source)
  local declared = source.declared
  local better = fields.choose(source, { "better" }, "direction", declared.better, DIRECTIONS)
  printed.check(source)
  local template = declared.template and source:read({ "template" }, declared.template)
  local trial = { source = source, limits = Limits.new(source), builds = {}, failures = {} }
  local scope = Scope.new(source, backends.find())
  return {
    scope = scope,
    unit = declared.unit,
    better = better == "lower" and better or nil,
    mode = "node",
    probe = function(config, target, command)
      local plan = plan_of(scope, template, config, target)
      for field, argv in pairs({ command = plan.argv, build = plan.build }) do
        check_words(source, field, argv, command ~= "emit" and not plan.env.PATH)
      end
    end,
    variant = function(config, target)
      return { file = plan_of(scope, template, config, target).file }
    end,
    workload = function(config, target)
      local row = typed(plan_of(scope, template, config, target))
      row.problem = json.object({
        figure = type(declared.figure) == "string" and secrets.hide(declared.figure) or nil,
        verify = type(declared.verify) == "string" and secrets.hide(declared.verify) or nil,
      })
      return { timed = { { metric = declared.name, fields = row } } }
    end,
    identify = function(session, target, config, deadline)
      local plan = plan_of(scope, template, config, target)
      return command_trial.identify(trial, session.runner, plan, config, deadline)
    end,
    measure = function(session, target, config, deadline)
      local plan = plan_of(scope, template, config, target)
      return command_trial.measure(trial, session, plan, config, deadline)
    end,
  }
end

---@type Form
return { noun = "a command's file", schema = SCHEMA, read = read }
