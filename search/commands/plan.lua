-- flopsmith plan: the best configuration by model, for a machine or board that is not at hand.
local all = require("search.benchmarks.catalog")
local backends = require("search.backends.all")
local console = require("support.console")
local failure = require("support.failure")
local folders = require("search.benchmarks.folders")
local read_pins = require("search.engine.pins")
local secrets = require("support.secrets")
local site_words = require("search.machine.site_words")
local sites = require("search.machine.sites")
local tables = require("support.tables")
local template = require("generator.template")
local text = require("support.text")

--- An option that only one benchmark or back end has.
---@class OwnOption
---@field name string Without its dashes.
---@field value string What --help calls its value.
---@field help string

--- What the command hands to a planner, which may not require the rooms above its own.
---@class PlanOrder
---@field args table
---@field benchmark fun(backend: string): Benchmark The one that the command names.
---@field pins fun(benchmark: Benchmark|table): Pins Reads --set for its parameters.

--- The part "plan" of a benchmark, which plans for a cluster, or of a back end.
---@class Planner
---@field subject string What it plans for, such as "a cluster".
---@field options OwnOption[] Any of a back end's chooses that back end's planner.
---@field run fun(order: PlanOrder)

local FOR_CLUSTERS = { "topology", "site", "launcher" }

--- The names of the benchmarks that have a plan for a cluster. The first is the default.
local BENCHMARKS = tables.map(folders.all(), function(about)
  return folders.part(about.name, "plan") and about.name
end)

local BACKENDS = tables.map(backends.all(), function(backend)
  return backends.part(backend, "plan") and backend.name
end)

---@type Planner[]
local OF_BACKENDS = tables.distinct(tables.map(backends.all(), function(backend)
  return backends.part(backend, "plan")
end))

---@type Planner[]
local PLANNERS = tables.join(folders.parts("plan"), OF_BACKENDS)

---@param planners Planner[]
---@return OwnOption[]
local function options_of(planners)
  return tables.join(table.unpack(tables.field(planners, "options")))
end

---@param args table
---@param planner Planner
---@return string? name Of the first of its options that is given.
local function given_option(args, planner)
  return tables.find(tables.field(planner.options, "name"), function(name)
    return args[name]
  end)
end

---@param args table
---@return Planner
local function choose_planner(args)
  local word, plain = (args.backend or backends.find().name):lower(), backends.find().name
  local of_backend = tables.find(OF_BACKENDS, function(planner)
    return given_option(args, planner)
  end) or tables.index(BACKENDS, word) and backends.part(backends.find(word), "plan")
  local planner = of_backend or folders.part(folders.name_of(args.benchmark), "plan")
  if not planner then
    local others = tables.map(OF_BACKENDS, function(other)
      return ("; %s needs --%s"):format(other.subject, other.options[1].name)
    end)
    local format = 'for a cluster there is a plan only of %s, not of "%s"%s'
    failure.usage(format, table.concat(BENCHMARKS, ", "), args.benchmark, table.concat(others))
  elseif not of_backend and word ~= plain then
    failure.usage("%s", text.unknown("back end", args.backend, tables.join({ plain }, BACKENDS)))
  end
  return planner
end

---@param args table
---@param planner Planner
local function refuse_foreign_options(args, planner)
  for _, other in ipairs(PLANNERS) do
    local name = other ~= planner and given_option(args, other)
    if name then
      failure.usage("--%s is for planning %s, not %s", name, other.subject, planner.subject)
    end
  end
  for _, name in ipairs(tables.index(OF_BACKENDS, planner) and FOR_CLUSTERS or {}) do
    if args[name] then
      failure.usage("--%s is for planning a cluster, not %s", name, planner.subject)
    end
  end
end

---@param args table
local function print_environment(args)
  local refusal = "--environment only prints the commands of a site, and takes no "
  if not args.site then
    failure.usage("--environment needs --site")
  elseif args.benchmark then
    failure.usage(refusal .. "benchmark")
  end
  local own = tables.field(options_of(PLANNERS), "name")
  for _, name in
    ipairs(tables.join({ "topology", "launcher", "nodes", "set", "out", "backend" }, own))
  do
    if args[name] and (name ~= "set" or args.set[1]) then
      failure.usage(refusal .. "--%s", name)
    end
  end
  local site = sites.load(args.site)
  local values =
    { site = site, variables = tables.keys(site.env or {}), quote = secrets.shell_word }
  function values.expanded(word)
    return site_words.for_shell(word, site.name)
  end
  local commands = template.render("jobs/site.sh.in", values)
  if args.json then
    console.json({ commands = commands })
  else
    io.stdout:write(commands)
  end
end

---@type CliCommand
return {
  summary = "Predict the best configuration for a cluster or FPGA board that is not at hand.",
  examples = [[
flopsmith plan --topology node.xml --nodes 64 --launcher slurm
flopsmith plan --site tuolumne --nodes 16 --hpl ~/rocHPL/bin/rochpl
flopsmith plan --from tuned/node01 --nodes 64       calibrated by a tune of one node
flopsmith plan --nodes 64 --set bandwidth_gbs=25    change what it assumes
flopsmith plan gemm --board NAME                    a design for an FPGA]],
  configure = function(command)
    local meaning = BENCHMARKS[1] .. " (the default) for a cluster, or any benchmark for a board."
    command:argument("benchmark", meaning):argname("BENCH"):args("?")
    command:option("--topology", "A node, as hwloc XML (lstopo --of xml)."):argname("FILE")
    command:option("--site", "A site profile: a name, or the path of its file."):argname("NAME")
    command:option("--nodes", "How many nodes, or boards (default 1)."):argname("N")
    command
      :option("--launcher", "What starts the ranks: mpirun, mpich, slurm or flux.")
      :argname("NAME")
    command
      :option("--set", "Pin a parameter, or set an assumption: nb=192,256 or ghz=3.1.")
      :argname("NAME=VALUES")
      :count("*")
    command:option("--out", "Folder for the files (default planned/NAME-NODESn)."):argname("DIR")
    for _, option in ipairs(options_of(PLANNERS)) do
      command:option("--" .. option.name, option.help):argname(option.value)
    end
    local kinds = ("In place of a cluster: %s."):format(table.concat(BACKENDS, " or "))
    command:option("--backend", kinds):argname("NAME")
    command:flag("--environment", "Only print the shell commands that set up the site's tools.")
  end,
  run = function(args)
    if args.environment then
      return print_environment(args)
    end
    args.benchmark = args.benchmark or BENCHMARKS[1]
    local planner = choose_planner(args)
    refuse_foreign_options(args, planner)
    planner.run({
      args = args,
      benchmark = function(backend)
        return all.find(args.benchmark, backend)
      end,
      pins = function(benchmark)
        local context = { request = { args = args } } --[[@as any]]
        benchmark = tables.merge(benchmark, { about = folders.part(benchmark.name, "about") })
        return read_pins(args, { benchmark }, context)[benchmark.name]
      end,
    })
  end,
}
