-- Decides which nodes take part in a tune or a run, and keeps the journal's record of them.
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")
local host_ranges = require("support.host_ranges")
local nodes = require("search.machine.cluster.nodes")
local short_screen = require("search.commands.screen.short")
local tables = require("support.tables")

local roster = {}

local LEAST_SCREENED_BUDGET = 20 -- seconds

---@class RosterKind
---@field machine Machine
---@field hosts string[]
---@field fingerprint string
---@field folder? string of its kernels, for all but the first
---@field results? Row[] of its kernels, likewise

--- The nodes, as results.json has them.
---@class Roster
---@field name string of the cluster
---@field launcher string
---@field nodes integer in use
---@field asked integer nodes
---@field kinds RosterKind[]
---@field left_out {host: string, cause: string}[]
---@field figures table[] of the screen, one for each node

--- Tells of the nodes that were left out since the last call, and journals those that remain.
---@param session Session
function roster.update(session)
  local cluster, allocation = session.platform.cluster, assert(session.platform.cluster.allocation)
  for _, node in ipairs(cluster.left_out) do
    if session.store:is_news("left out " .. node.host) then
      session.store.progress:note(("%s is left out: %s"):format(node.host, node.cause))
    end
  end
  local kinds = tables.map(session:kinds(), function(kind)
    local members = cluster:of_kind(kind.platform.kind)
    kind.platform.machine = members[1].machine
    local hosts = tables.field(members, "host")
    return {
      machine = kind.platform.machine,
      hosts = hosts,
      fingerprint = kind.store.fingerprint,
      folder = kind.platform.subfolder,
    }
  end)
  session.store.journal:append({
    type = "cluster",
    roster = {
      name = allocation.name,
      launcher = allocation.launcher.kind,
      nodes = #cluster.nodes,
      asked = allocation.nodes,
      kinds = kinds,
      left_out = cluster.left_out,
      figures = cluster.figures,
    },
  })
  if not cluster:of_kind(1)[1] then
    local cpu = session.platform.machine.cpu
    failure.work("no node with the CPU %s is left; the same command resumes on others", cpu)
  end
end

--- A folder of the same name on a node's own disk would lack the new file.
---@param session Session
local function require_shared_files(session)
  local cluster, request = session.platform.cluster, session.request
  local token = ("%s/shared-%s"):format(session.runner.scratch, session.store:setup(host.now()))
  files.write(token, "")
  local work = session.store.folder and session.store.folder.path or session.runner.cache.folder
  local libraries = tables.distinct(tables.field(session.platform.tools.libraries, "path"))
  local paths = tables.join({ work, token }, libraries, { request.hpl_path })
  local hosts = tables.field(tables.join(cluster.nodes, cluster.spares), "host")
  local causes = nodes.require_shared(assert(cluster.allocation), hosts, paths)
  files.remove(token)
  if 2 * #tables.keys(causes) >= #hosts then
    local own = session.store.folder and "--out" or "the current folder"
    local format = "%s, the BLAS and any --hpl must be on a file system that all nodes share:%s"
    failure.usage(format, own, nodes.list_causes(causes))
  end
  cluster:leave_out(causes)
end

--- The spares are screened too, since they may be needed.
---@param session Session
local function screen(session)
  local cluster = session.platform.cluster
  local figures, causes = short_screen(session, tables.join(cluster.nodes, cluster.spares))
  cluster.figures = figures
  cluster:leave_out(causes)
  local untested = tables.map(figures, function(node)
    return node.verdict == "untested" and node.host or nil
  end)
  if untested[1] then
    local hosts = table.concat(host_ranges.compress(untested), ",")
    session.store:note("the screen had no time for %s, so a slow node may have stayed in", hosts)
  end
end

--- A tune makes do with the nodes that are sound. A run needs as many as it asked for.
---@param session Session
function roster.call(session)
  local cluster = session.platform.cluster
  if not cluster.allocation then
    return
  end
  require_shared_files(session)
  roster.update(session)
  local is_screened = session.store.folder and #cluster.nodes > 1
  if is_screened and session.request.budget < LEAST_SCREENED_BUDGET then
    session.store:note("the nodes are not screened on a --budget below %d s", LEAST_SCREENED_BUDGET)
  elseif is_screened then
    screen(session)
    roster.update(session)
  end
  local asked = cluster.allocation.nodes
  if #cluster.nodes < asked then
    local message = ("only %d of the %d nodes can be used"):format(#cluster.nodes, asked)
    session.store:note("%s", session.store.folder and message or failure.work("%s", message))
  end
end

--- Does the work again without any node that stops answering. The journal keeps what was done.
---@param session Session
---@param work fun()
function roster.outlasting_losses(session, work)
  repeat
    local losses = #session.platform.cluster.left_out
    local finished, raised = xpcall(work, failure.traced)
    if not finished and #session.platform.cluster.left_out == losses then
      error(raised, 0)
    elseif not finished then
      roster.update(session)
    end
  until finished
end

return roster
