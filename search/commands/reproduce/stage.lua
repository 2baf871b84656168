-- Sets up the nodes and tools on which a tune's winners run again, and gets each winner ready.
local Rerun = require("search.commands.reproduce.rerun")
local Session = require("search.engine.session")
local backends = require("search.backends.all")
local consent = require("search.commands.reproduce.consent")
local failure = require("support.failure")
local files = require("support.files")
local find_tools = require("search.machine.tools").find
local host = require("host")
local kernel = require("search.commands.reproduce.kernel")
local requests = require("search.commands.request")
local roster = require("search.commands.roster")
local tables = require("support.tables")

local stage = {}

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

--- Keeps only as many nodes of a larger allocation as the tune had, and prefers the tune's own.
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

--- The options default to the tune's own, except for its hosts.
---@param tuned Tuned
---@param args table
---@return Context
function stage.context(tuned, args)
  local origin = tuned.document.provenance or {}
  local found = requests.read({
    command = args.command,
    typed = args.typed,
    pacing = args.pacing,
    nodes = args.nodes,
    hostfile = args.hostfile,
    launcher = args.launcher,
    site = args.site or consent.site(tuned),
    seed = origin.seed and tostring(origin.seed),
    set = {},
  }, {})
  if found.platform.cluster.allocation and not args.nodes then
    narrow(found.platform.cluster, tuned)
  end
  found.platform.tools = tools_of(tuned, args.blas, found.platform)
  return found
end

---@param tuned Tuned
---@param args table
---@param found Context
---@param work string A folder for builds and trials.
---@return Session
function stage.open(tuned, args, found, work)
  -- Each winner finds its own device later. Here its driver is noted, to compare the set-ups.
  local platform = tables.merge(found.platform)
  for _, winner in ipairs(tuned.winners) do
    local row = winner.rows[1]
    local backend = tables.named(backends.all(), row.backend)
    if backend and backend.has_device then
      local placed, refusal = failure.attempt(backend.place, found.platform, args, row)
      if refusal and refusal.status == 2 then -- A mistake in --device is not one winner's.
        error(refusal)
      end
      platform.provenance = placed and placed.provenance or platform.provenance
    end
  end
  local session = Session.open({ request = found.request, platform = platform }, work)
  roster.call(session)
  return session
end

--- The session with one winner's seed and device. Builds and peaks are shared.
---@param base Session
---@param winner Winner
---@param args table
---@return Session
local function session_for(base, winner, args)
  local request = tables.merge(base.request, { seed = winner.origin.seed })
  local row = winner.rows[1]
  local platform = tables.merge(backends.find(row.backend).place(base.platform, args, row))
  local runner = tables.with(base.runner, { platform = platform, spare_seconds = SPARE_SECONDS })
  return Session.new(request, platform, tables.with(base.store, {}), runner)
end

--- The winner, either ready to run or with a verdict that says why it will not.
---@param session Session
---@param tuned Tuned
---@param winner Winner
---@param args table
---@return Rerun
function stage.prepare(session, tuned, winner, args)
  local rerun, part, site = Rerun.new(tuned, winner, args), winner.part, session.platform.site
  if part.review then
    part.review(rerun)
  end
  if rerun.verdict then
    return rerun
  elseif winner.rows[1].basis ~= "measured" then
    rerun:settle("skipped", "it is predicted")
    return rerun
  end
  local is_ready, prepared = xpcall(function()
    return (part.prepare or kernel.prepare)(rerun, session_for(session, winner, args))
  end, failure.traced)
  if host.interrupted() then
    failure.interrupted("interrupted")
  elseif not is_ready then
    rerun:settle("unavailable", tostring(prepared))
  elseif prepared then
    rerun.prepared = prepared
    rerun:uses("site file", site and site.path)
  end
  return rerun
end

return stage
