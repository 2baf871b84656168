-- What the probes share. A probe is the program of one test, built once for a kind of node.
local environment = require("generator.environment")
local failure = require("support.failure")
local files = require("support.files")
local kernel_problem = require("search.engine.kernel_problem")
local launchers = require("generator.launchers")
local tables = require("support.tables")
local template = require("generator.template")
local text = require("support.text")

local probing = {}

--- One test, ready to start on any node of a kind.
---@class Probe
---@field script string what the launcher starts
---@field per_node integer ranks
---@field timeout number seconds after which a node has stopped answering
---@field least_seconds number that a launch is given, however short the budget
---@field read fun(output: string, code: integer?): Reading? only what the program itself concluded
---@field config? Config
---@field remarks? string[]
---@field usual {seconds: number?} of a launch that passed, on nodes of this kind

local NODE = { type = "double", mode = "node", share = 0 }

probing.START_SECONDS = 30 -- a launcher on a busy cluster
probing.SHORT_TEST = { timeout = probing.START_SECONDS + 30, least_seconds = 8 }

---@class RankScript
---@field argv string[]
---@field ranks {cpus: integer[]}[] of one node; none for a process that is left unbound
---@field env? table<string, string>
---@field is_pair? boolean
---@field uses_mpi? boolean

---@param session Session
---@param name string of the probe's folder
---@param rank RankScript
---@return string path
function probing.write_script(session, name, rank)
  local folder = session.runner.scratch .. "/" .. name
  local env =
    tables.merge(session.platform.site and session.platform.site.env or {}, rank.env or {})
  files.ensure_directory(folder)
  files.write(
    folder .. "/rank.sh",
    template.render("screen/rank.sh.in", {
      quote = text.shell_quote,
      folder = folder,
      command = table.concat(tables.map(rank.argv, text.shell_quote), " "),
      unit_size = rank.is_pair and 2 or 1,
      uses_mpi = rank.uses_mpi or false,
      cleared_prefixes = environment.cleared_prefixes,
      variables = tables.map(tables.keys(env), function(variable)
        return { name = variable, value = env[variable] }
      end),
      local_rank = launchers.style(session.platform.allocation.launcher).local_rank,
      ranks = tables.map(tables.field(rank.ranks, "cpus"), function(cpus)
        return { cpus = text.cpu_list(cpus), threads = #cpus, places = environment.places(cpus) }
      end),
    })
  )
  return folder .. "/rank.sh"
end

---@param runner Runner
---@param recipe Recipe
---@param deadline number
---@return string? path nil when the time ran out
function probing.build(runner, recipe, deadline)
  local built = runner.cache:build({ recipe }, deadline)[1]
  if not built.path and built.status ~= "cut" then
    failure.work("a kernel of the screen did not build:\n%s", built.log)
  end
  return built.path
end

--- The winner of the tune that --from names, or else the model's guess.
---@param session Session
---@param benchmark KernelBenchmark
---@return Config config
---@return Target target
function probing.configuration(session, benchmark)
  local machine = tables.merge(session.platform.machine, { memory_bytes = session.request.memory })
  local target =
    kernel_problem.target(benchmark, tables.merge(session.platform, { machine = machine }), NODE)
  local winner = session.request.starts[benchmark.name .. " double node"] or {}
  local wish = tables.merge(kernel_problem.guess(benchmark, target, {}), winner)
  return kernel_problem.space(benchmark, target, {}):nearest(wish) or {}, target
end

return probing
