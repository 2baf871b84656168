-- flopsmith screen: measure every node and link, and name those that would hold HPL back.
local Acceptance = require("search.commands.screen.acceptance")
local Bench = require("search.commands.screen.bench")
local Cache = require("generator.cache")
local Progress = require("search.engine.progress")
local ScreenFolder = require("search.commands.screen.folder")
local allocation = require("search.machine.cluster.allocation")
local detect = require("search.machine.detect")
local failure = require("support.failure")
local figures = require("search.commands.screen.figures")
local files = require("support.files")
local find_tools = require("search.machine.tools").find
local host = require("host")
local nodes = require("search.machine.cluster.nodes")
local quantities = require("support.quantities")
local rows = require("search.engine.rows")
local screen_report = require("search.commands.screen.report")
local sites = require("search.machine.sites")
local tables = require("support.tables")
local text = require("support.text")
local toolchain = require("generator.toolchain")

local WRITING_SECONDS = 20 -- A screen ends this long before the job, or a tenth of it if less.
local LEAST_MEMORY = 8 << 20

---@param folder string --from
---@param notes string[] to add to
---@return table<string, Config>
local function winners_in(folder, notes)
  if files.kind(folder) ~= "directory" then
    failure.usage("--from: %s is not a folder; name that of an earlier tune", folder)
  end
  local names = tables.map(figures.tests, function(test)
    return test.group:match("%S+")
  end)
  local winners = rows.starts(folder, names)
  for index, test in ipairs(figures.tests) do
    local format = "%s has no winner for %s, so the model's guess runs"
    notes[#notes + 1] = not winners[test.group] and format:format(folder, names[index]) or nil
  end
  return winners
end

--- All that can be refused without asking any node.
---@param args table
---@return Order
local function read_options(args)
  local order = { start = host.now(), expect = figures.expectations(args.expect) }
  order.rpeak = args.rpeak and figures.rpeak(args.rpeak)
  order.soak = args.soak and quantities.budget(args.soak, "--soak")
  order.budget = math.min(quantities.budget(args.budget or "10m"), order.soak or math.huge)
  order.site = args.site and sites.load(args.site)
  order.allocation = allocation.read(args, order.site)
  order.notes = tables.join(order.allocation.warnings)
  if order.site and order.site.gpus then
    table.insert(order.notes, "the site's GPUs are not screened; every figure is of the CPUs")
  end
  order.starts = args.from and winners_in(args.from, order.notes) or {}
  for _, name in ipairs(tables.field(figures.of_links, "name")) do
    if order.expect[name] and order.allocation.nodes == 1 then
      failure.usage("--expect %s needs two nodes or more, since it is measured between pairs", name)
    end
  end
  local left = order.allocation.seconds_left or math.huge
  order.finish = order.start + left - math.min(WRITING_SECONDS, left / 10)
  if (order.soak or 0) > left then
    local note = ("this job ends in %s, and the soak with it"):format(text.duration(left))
    table.insert(order.notes, note)
  end
  return order
end

---@param order Order
---@return Survey
local function survey_of(order)
  local found = order.allocation
  if not found.hosts then
    local machine = detect({ reserved = order.site and order.site.reserved })
    local kind = { machine = machine, hosts = { machine.host } }
    return { kinds = { kind }, machines = { [machine.host] = machine }, silent = {} }
  end
  local chosen = tables.merge(found, { hosts = tables.first(found.hosts, found.nodes) })
  return nodes.survey(chosen, order.site, order.budget)
end

---@param survey {kinds: table[]} each gets its `memory`
---@param word string --memory
local function share_memory(survey, word)
  for _, kind in ipairs(survey.kinds) do
    kind.memory = Bench.memory(kind.machine, word)
    if kind.memory < LEAST_MEMORY then
      failure.usage("--memory %s is too little; a screen needs %s", word, text.bytes(LEAST_MEMORY))
    end
  end
end

--- Finds the tools, and adds their warnings to the order's notes.
---@param order Order
---@param machine Machine Of the first kind of node.
---@return Platform
local function platform_of(order, machine)
  order.notes = tables.join(order.notes, machine.warnings)
  local platform =
    { machine = machine, site = order.site, allocation = order.allocation, warnings = order.notes }
  platform.tools = find_tools(platform, {})
  platform.tools.mpicc = toolchain.find("mpicc", order.site)
  toolchain.find("taskset")
  toolchain.require_own_mpi(
    order.allocation.launcher or toolchain.find("mpirun") --[[@as Launcher]]
  )
  return platform
end

--- Whatever ended the screen, what it has measured is written and shown.
---@param acceptance Acceptance
---@param as_json? boolean
---@return integer status
local function screen(acceptance, as_json)
  local progress = acceptance.bench.progress
  acceptance.folder:begin()
  local finished, result = xpcall(acceptance.run, failure.traced, acceptance)
  progress:clear()
  local document, encoded = acceptance:write(finished and result)
  for _, note in ipairs(document.notes) do
    progress:note(note)
  end
  io.stdout:write(as_json and encoded or screen_report.terminal(document, acceptance.folder.path))
  if host.interrupted() then
    failure.interrupted("interrupted; all that was measured is written")
  elseif not finished then
    error(result, 0)
  elseif next(acceptance.screening.gaps) then
    local tests = table.concat(tables.keys(acceptance.screening.gaps), ", ")
    local option = acceptance.soak == acceptance.budget and "--soak" or "--budget"
    failure.work("the time ran out in %s; give a larger %s, or a longer job", tests, option)
  end
  return document.verdict == "pass" and 0 or 1
end

---@type CliCommand
return {
  summary = "Measure every node and link, name the outliers, and list the good nodes.",
  examples = [[
flopsmith screen                                  all nodes of the allocation, or this machine
flopsmith screen --hostfile hosts --budget 3m     writes screen-hosts.txt, for tune --hostfile
flopsmith screen --expect hpl=2400 --rpeak 2867   pass or fail, and efficiency; both per node
flopsmith screen --soak 8h --from tuned/mine      a burn-in, with a tune's winners]],
  configure = function(command)
    local names = table.concat(tables.field(figures.all, "name"), ", "):gsub(", (%w+)$", " or %1")
    command
      :option("--expect", ("What every node must reach: %s."):format(names))
      :argname("NAME=VALUE")
      :count("*")
    command:option("--rpeak", "The nominal peak of one node, in GFLOP/s."):argname("VALUE")
    command:option("--soak", "Repeat for this long, such as 8h."):argname("TIME")
    command:option("--budget", "Wall time of one pass, at most (default 10m)."):argname("TIME")
    command:option("--out", "Folder for the results (default tuned/CLUSTER)."):argname("DIR")
    command:option("--from", "Use the winners of the tune in this folder."):argname("DIR")
    command
      :option("--memory", "The most that a node's tests may use: 80% (the default) or 20G.")
      :argname("SIZE")
    command:option("--site", "A site's name, or the path of its file."):argname("NAME")
    allocation.configure(command)
  end,
  run = function(args)
    host.catch_interrupts()
    local order = read_options(args)
    local progress =
      Progress.new(math.min(order.start + (order.soak or order.budget), order.finish))
    local survey = survey_of(order)
    share_memory(survey, args.memory or "80%")
    local folder = ScreenFolder.open(args.out or ("tuned/" .. order.allocation.name), function(note)
      progress:note(note)
    end)
    local work <close> = files.self_removing(folder.path .. "/.flopsmith-screen")
    files.remove(work.path)
    local bench = Bench.new({
      platform = platform_of(order, survey.kinds[1].machine),
      kinds = survey.kinds,
      machines = survey.machines,
      cache = Cache.new(work.path, 1, function()
        progress:show()
      end),
      scratch = work.path,
      progress = progress,
      seed = 1,
      starts = order.starts,
      max_launches = args.pacing.max_launches,
      deadline = order.finish,
    })
    return screen(Acceptance.new(order, survey, bench, folder), args.json)
  end,
}
