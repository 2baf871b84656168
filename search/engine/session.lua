-- What every stage of one `tune`, `run` or `reproduce` shares, and how it starts programs.
local Cache = require("generator.cache")
local Journal = require("results.journal")
local Progress = require("search.engine.progress")
local detect = require("search.machine.detect")
local devices = require("search.machine.devices")
local files = require("support.files")
local fingerprint = require("search.engine.fingerprint")
local host = require("host")
local json = require("support.json")
local launchers = require("generator.launchers")
local provenance = require("search.engine.provenance")
local secrets = require("support.secrets")
local tables = require("support.tables")
local version = require("support.version")

---@class Session: Context
---@field journal Journal
---@field folder? Folder where winners are written; `run` has none
---@field cache BuildCache
---@field scratch string a folder for trials to run in
---@field progress Progress
---@field last_chance number nothing runs later than this
---@field more_to_come? boolean a later benchmark is waiting for its time
---@field is_drifting? boolean the user has been told
---@field fingerprint string of the CPU, compilers, templates and timing code
---@field found table<string, Found> by the group of its results, such as "gemm double node"
---@field peaks table<string, number> the highest FMA rates seen, by "type mode"
---@field kind integer of the nodes that its kernels are for; the first kind's session leads
---@field subfolder? string of the files of any other kind
---@field by_kind Session[] of the cluster's kinds, once asked for
---@field lane? Node while trials run on several at once: that of the trial at hand
---@field job_end? number when the scheduler will end the job
---@field emitted? Launch what run-hpl.sh was written from, if by this tune
---@field told_left_out integer nodes that the user has been told of
local Session = {}
Session.__index = Session

local REMOTE_START_SECONDS = 5 -- that a busy scheduler may take

--- For the builds and trials of a command that leaves nothing behind. Close it to remove it.
---@param context Context
---@return {path: string}
function Session.temporary_folder(context)
  -- TMPDIR is seldom shared by the nodes.
  return files.self_removing(files.temporary_directory(context.cluster.allocation and "." or nil))
end

--- Tells the user the context's warnings.
---@param fields table a Context; a tune adds its folder, journal, progress, last_chance and job_end
---@param work string a folder for builds and trials
---@return Session
function Session.new(fields, work)
  local untimed = { journal = Journal.open(), progress = Progress.new(), last_chance = math.huge }
  local session = setmetatable(tables.merge(untimed, fields, { found = {}, peaks = {} }), Session)
  session.kind, session.by_kind, session.told_left_out = 1, { session }, 0
  session.fingerprint = fingerprint(session.machine, session.tools)
  -- Compilers run here, even where the kernels do not.
  local builder = session.cluster.allocation and detect() or session.machine
  session.cache = Cache.new(work, builder.cores, function()
    session.progress:show()
  end)
  session.scratch = work .. "/trial"
  files.remove(session.scratch)
  files.ensure_directory(session.scratch)
  session.journal:append({
    type = "session",
    fingerprint = session.fingerprint,
    version = version,
    started = os.date("!%Y-%m-%dT%H:%M:%SZ"),
    seed = session.request.seed,
    strategy = session.request.strategy,
    sources = next(session.request.sources) and session.request.sources or nil,
    budget = session.request.budget,
    compilers = tables.field(session.tools.compilers, "version"),
    machine = session.machine,
    provenance = provenance.of(session),
  })
  for _, warning in ipairs(session.warnings) do
    session:note("%s", warning)
  end
  return session
end

--- The same session for another kind of node, which has its own kernels, peaks and files.
---@param kind integer
---@return Session
function Session:for_kind(kind)
  local surveyed = self.cluster.kinds[kind]
  local own = { kind = kind, machine = surveyed.machine, found = {}, peaks = {} }
  own.tools = self.tools.for_cpu(surveyed.machine.features)
  own.device = self.device
    and devices.choose(self.request.args.device, surveyed.devices, surveyed.devices_note)
  own.subfolder = "kind-" .. kind
  own.folder = self.folder and self.folder:within(own.subfolder)
  own.fingerprint = fingerprint(own.machine, own.tools)
  return setmetatable(own, { __index = self })
end

--- A session for each kind of node that is in use.
---@return Session[]
function Session:kinds()
  return tables.map(tables.distinct(tables.field(self.cluster.nodes, "kind")), function(kind)
    self.by_kind[kind] = self.by_kind[kind] or self.by_kind[1]:for_kind(kind)
    return self.by_kind[kind]
  end)
end

--- Where a trial of one node runs. Outside a lane that is always the same, so figures compare.
---@return Node
function Session:node()
  return self.lane or self.cluster:of_kind(self.kind)[1]
end

--- Names the conditions of a problem's trials.
---@param conditions any what they depend on, beyond the fingerprint
---@return string
function Session:setup(conditions)
  return host.sha256(json.encode({ self.fingerprint, conditions })):sub(1, 16)
end

--- Runs one program here, while the progress line keeps moving. Only other lanes run beside it.
---@param command Command
---@return Outcome
function Session:execute(command)
  if self.lane then
    return coroutine.yield(command)
  end
  return host.run({ command }, 1, self.cache.tick)[1]
end

--- Runs one plain process on the session's node, with the site's environment.
---@param command Command
---@return Outcome
function Session:on_node(command)
  local name, env =
    self:node().host, tables.merge(self.site and self.site.env or {}, command.env or {})
  command = tables.merge(command, { env = env, timeout = self:patience(command.timeout) })
  return self:execute(
    name and launchers.on_host(self.allocation.launcher, name, command) or command
  )
end

--- A time limit, with room for starting on another host.
---@param seconds? number
---@return number?
function Session:patience(seconds)
  return seconds and seconds + (self.cluster.allocation and REMOTE_START_SECONDS or 0)
end

--- Tells the user now, and again in the report.
---@param format string
---@param ... any
function Session:note(format, ...)
  self.journal:append({ type = "note", text = secrets.hide(format:format(...)) })
  self.progress:note(format:format(...))
end

return Session
