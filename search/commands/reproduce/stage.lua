-- The machine, tools and scratch folder on which a tune's winners run again.
local Session = require("search.engine.session")
local all = require("search.benchmarks.catalog")
local consent = require("search.commands.reproduce.consent")
local context = require("search.commands.request")
local devices = require("search.machine.devices")
local failure = require("support.failure")
local files = require("support.files")
local find_tools = require("search.machine.tools").find
local json = require("support.json")
local nodes = require("search.machine.cluster.nodes")
local roster = require("search.engine.roster")
local tables = require("support.tables")

--- What is known of the tune.
---@class Tuned
---@field path string of its folder
---@field journal Journal
---@field document Document
---@field kinds RosterKind[]
---@field winners Winner[] those to run again
---@field files table<string, string> the benchmark files of the command line, by name
---@field libraries string[] those of the command line and of its site

---@class RerunStage
---@field tuned Tuned
---@field args table
---@field session Session
---@field work string
local Stage = {}
Stage.__index = Stage

--- A search cuts slow variants short. Here a slow run is the finding, and must not count as hung.
local SPARE_SECONDS = 60

--- A library stands for the tune's of the same file name, and keeps that one's name in the rows.
---@param tuned Tuned
---@param given string[]
---@param platform Platform
---@return Tools
local function tools_of(tuned, given, platform)
  local recorded = tables.join(table.unpack(tables.map(tuned.winners, consent.libraries)))
  recorded = tables.join(recorded, tables.keys((tuned.document.provenance or {}).blas or {}))
  for _, path in ipairs(given) do
    if not consent.namesake(recorded, path) then
      failure.usage("--blas: the tune had no library named %s", files.basename(path))
    end
  end
  local tools = find_tools(platform, given)
  for _, library in ipairs(tools.libraries) do
    local is_elsewhere = library.name:find("^/") and not tables.index(recorded, library.name)
    library.name = is_elsewhere and consent.namesake(recorded, library.name) or library.name
  end
  return tools
end

--- Of a larger allocation, as many nodes as the tune had; its own first.
---@param cluster Cluster
---@param tuned Tuned
local function narrow(cluster, tuned)
  local known = tables.join(table.unpack(tables.field(tuned.kinds, "hosts")))
  local ranked = tables.ranked(cluster.nodes, function(node)
    return tables.index(known, node.host) and 1 or 0
  end)
  local chosen = tables.first(ranked, math.max(#known, 1))
  cluster.nodes = tables.filter(cluster.nodes, function(node)
    return tables.index(chosen, node)
  end)
  cluster.allocation.nodes = #cluster.nodes
end

--- The device of that name, unless --device picks one.
---@param platform Platform
---@param name string
---@param word? string of --device
---@return Device? device
---@return string? cause
local function find_device(platform, name, word)
  local list = (platform.cluster.kinds[1] or {}).devices or devices.list()
  local device = word and devices.choose(word, list, "there is no OpenCL device")
    or tables.named(list, name)
  if not (device and device.name == name) then
    local other = device and "not " .. device.name or "which is not here"
    return nil, ("it was measured on %s, %s"):format(name, other)
  end
  return device
end

--- The options default to the tune's own, except for its hosts.
---@param tuned Tuned
---@param args table
---@return Context
function Stage.context(tuned, args)
  local origin = tuned.document.provenance or {}
  local found = context.read({
    command = args.command,
    typed = args.typed,
    nodes = args.nodes,
    hostfile = args.hostfile,
    launcher = args.launcher,
    site = args.site or consent.site(tuned.winners),
    seed = origin.seed and tostring(origin.seed),
    set = {},
    blas = {},
  }, { all.find("fma") })
  if found.platform.cluster.allocation and not args.nodes then
    narrow(found.platform.cluster, tuned)
  end
  found.platform.tools = tools_of(tuned, args.blas, found.platform)
  return found
end

---@param tuned Tuned
---@param args table
---@param found Context
---@param work string
---@return RerunStage
function Stage.open(tuned, args, found, work)
  -- The device is for the record of the set-up. Each winner finds its own.
  local platform = tables.merge(found.platform)
  for _, winner in ipairs(tuned.winners) do
    local row = winner.rows[1]
    platform.device = row.backend == "opencl"
        and find_device(found.platform, row.device, args.device)
      or platform.device
  end
  local session = Session.open({ request = found.request, platform = platform }, work)
  platform.device = nil
  roster.call(session)
  return setmetatable({ tuned = tuned, args = args, session = session, work = work }, Stage)
end

--- The session as one winner needs it. Builds and peaks are shared.
---@param winner Winner
---@return Session
function Stage:session_for(winner)
  local base, row = self.session, winner.rows[1]
  local request = tables.merge(base.request, { seed = winner.origin.seed })
  local platform = tables.merge(base.platform)
  if row.backend == "opencl" then
    local device, cause = find_device(base.platform, row.device, self.args.device)
    platform.device = device or failure.work("%s", cause)
    request.args = tables.merge(request.args, { device = tostring(platform.device.index) })
  end
  local runner = tables.with(base.runner, { platform = platform, spare_seconds = SPARE_SECONDS })
  return Session.new(request, platform, tables.with(base.store, {}), runner)
end

--- Whether today's nodes of a kind stand for those of the tune. With one kind, any do.
---@param kind Session
---@param recorded RosterKind
---@return boolean
function Stage:matches(kind, recorded)
  return #self.tuned.kinds == 1
    or json.encode(nodes.traits(kind.platform.machine))
      == json.encode(nodes.traits(recorded.machine))
end

return Stage
