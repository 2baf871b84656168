-- What every stage of one `tune` or `run` shares.
local Cache = require("generator.cache")
local Cluster = require("search.cluster.cluster")
local detect = require("search.machine.detect")
local devices = require("search.machine.devices")
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")
local json = require("support.json")
local launchers = require("generator.launchers")
local nodes = require("search.cluster.nodes")
local provenance = require("search.engine.provenance")
local subjects = require("search.engine.subjects")
local tables = require("support.tables")
local text = require("support.text")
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

local NOTABLE_DRIFT = 0.1
local REMOTE_START_SECONDS = 5 -- that a busy scheduler may take

---@param path string
---@return string
local function hash_tree(path)
  if files.kind(path) ~= "directory" then
    return host.sha256(files.read(path) or "")
  end
  local hashes = tables.map(files.list(path), function(name)
    return name .. hash_tree(path .. "/" .. name)
  end)
  return host.sha256(table.concat(hashes))
end

--- Neither the host's name nor its CPU numbers count: a node of the same kind may resume.
---@param machine Machine
---@param tools Tools
---@return string
local function fingerprint(machine, tools)
  return host
    .sha256(json.encode({
      nodes.traits(machine),
      tools.compilers,
      tools.libraries[1].version,
      hash_tree(host.share_dir .. "/templates"),
      hash_tree(host.lib_dir),
    }))
    :sub(1, 16)
end

---@param fields table machine, request, tools, journal, progress, last_chance and perhaps folder
---@param work string a folder for builds and trials
---@return Session
function Session.new(fields, work)
  local session = setmetatable(tables.merge(fields, { found = {}, peaks = {} }), Session)
  session.cluster = session.cluster or Cluster.of_this_machine(session.machine)
  session.kind, session.by_kind, session.told_left_out = 1, { session }, 0
  session.fingerprint = fingerprint(session.machine, session.tools)
  -- Compilers run here, even where the kernels do not.
  local builder = session.cluster.allocation and detect() or session.machine
  session.cache = Cache.new(work, builder.cores, function()
    session.progress:show()
  end)
  session.scratch = work .. "/trial"
  files.remove(session.scratch)
  files.make_directory(session.scratch)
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

--- Names what the user asked of a group's benchmark.
---@param group string
---@return string
function Session:asked(group)
  local request, benchmark = self.request, group:match("^%S+")
  local files_of_hpl = benchmark == "hpl"
    and { request.memory, request.hpl or "", request.from or "", self.machine.cpus }
  local others = #self.cluster.nodes > 1 and self.cluster:shape() or nil
  local source, device = request.sources[benchmark] or "", self.device and self.device.name or ""
  return self:setup({ request.pins[benchmark] or {}, files_of_hpl, source, device, others })
end

--- Whether a group's new result should replace what the folder has. A provisional one does not
--- displace a finished answer to the same request.
---@param group string
---@param provisional? boolean
---@return boolean
function Session:supersedes(group, provisional)
  local old = self.journal:last({ type = "results", fingerprint = self.fingerprint, group = group })
  return not (
    provisional
    and old
    and old.asked == self:asked(group)
    and not old.rows[1].provisional
  )
end

--- Records rows of results.json. They replace the group's earlier ones.
---@param group string
---@param position integer of the group within its benchmark
---@param rows Row[]
function Session:publish(group, position, rows)
  self.journal:append({
    type = "results",
    fingerprint = self.fingerprint,
    group = group,
    asked = self:asked(group),
    position = position,
    source = self.request.sources[rows[1].benchmark],
    rows = rows,
  })
end

--- Tells the user now, and again in the report.
---@param format string
---@param ... any
function Session:note(format, ...)
  self.journal:append({ type = "note", text = format:format(...) })
  self.progress:note(format:format(...))
end

--- Tells what the user should know of how a search went. Drift is told once; rows have the rest.
---@param problem Problem
---@param found Found
function Session:remark_on(problem, found)
  local label, drift = subjects.label(problem), found.drift
  if found.exhausted and #found.trials > 1 then
    self:note("%s: the search ended early, with all %d configurations tried", label, #found.trials)
  end
  if drift and drift.change > NOTABLE_DRIFT and not self.is_drifting then
    self.is_drifting = true
    self:note(
      "this machine is busy or its pace drifts: during the search of %s, one fixed variant gave %s "
        .. "to %s %s; figures may be worse than its best, and close variants misranked",
      label,
      text.figure(drift.spread[1]),
      text.figure(drift.spread[2]),
      problem.unit or "GFLOP/s"
    )
  end
end

--- Such as "3 compile, 1 wrong".
---@param trials Trial[]
---@return string
local function tally(trials)
  local counts = {}
  for _, result in ipairs(trials) do
    counts[result.status] = (counts[result.status] or 0) + 1
  end
  local parts = tables.map(tables.keys(counts), function(status)
    return counts[status] .. " " .. status
  end)
  return table.concat(parts, ", ")
end

--- Raises the failure of a stage that has no winner.
---@param benchmark string
---@param diagnose? fun(failed: Trial[]): string?
function Session:give_up(benchmark, diagnose)
  if host.interrupted() then
    failure.interrupted("interrupted")
  end
  local last =
    self.journal:last({ type = "trial", fingerprint = self.fingerprint, benchmark = benchmark })
  if last and last.status ~= "ok" then
    local trials = self.journal:select({ type = "trial", setup = last.setup })
    local failed = tables.filter(trials, function(result)
      return result.status ~= "ok"
    end)
    local log, diagnosis = (last.log or ""):gsub("%s+$", ""), diagnose and diagnose(failed)
    local format = "no %s trial passed (%s); the last ended as %s:\n%s"
    local ending = diagnosis and log .. "\n" .. diagnosis or log
    failure.work(format, benchmark, tally(failed), last.status, ending)
  end
  local format = "the time ran out before %s had a verified result; give a larger --budget%s"
  local or_screen = ", or let flopsmith screen look for a node that hangs"
  failure.work(format, benchmark, self.cluster.allocation and or_screen or "")
end

return Session
