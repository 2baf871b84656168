-- One measurement of one configuration, and its record in the journal.
local host = require("host")
local killed_for_memory = require("search.engine.killed_for_memory")
local secrets = require("support.secrets")
local tables = require("support.tables")

local trial = {}

---@alias Status "ok"|"compile"|"crash"|"timeout"|"wrong"|"memory"|"cut"
---@alias Phase "search"|"repeat"|"reference"|"race"|"recheck"

--- "cut" is no verdict on the variant: the time ran out, or the user interrupted.
---@class Measurement
---@field status Status
---@field value? number the figure
---@field score? number ranks the search, where something steadier than `value` is at hand
---@field details? table
---@field log? string
---@field host? string the one node of an allocation that it ran on

---@class Trial: Measurement
---@field config Config
---@field seconds number
---@field better? "higher"|"lower" as its problem says
---@field phase? Phase in the journal
---@field identity? string of its build and launch
---@field inputs? string of the files that its build has read
---@field replaces? boolean a recheck that stands for its variant, in place of all earlier runs

--- What the engine searches.
---@class Problem: Subject
---@field basis? "predicted" when the values are not rates that were measured
---@field setup string differs whenever an earlier trial's figure might not hold
---@field space Space
---@field guesses Config[] tried first
---@field nodes? Node[] alike, and more than one: its search makes a trial on each at once
---@field prepare? fun(configs: Config[], deadline: number) builds several at once
---@field identify? fun(config: Config, deadline: number): Identity? nil when the time ran out
---@field measure fun(config: Config, deadline: number): Measurement

local LOG_BYTES = 4000
local LAST_SECONDS = 10 -- of a tune, in which there is no time to ask whether nodes answer

--- A figure on a scale where more is always better.
---@param value number
---@param better? string
---@return number
function trial.merit(value, better)
  return better == "lower" and 1 / value or value
end

---@param log string
---@return string
local function shortened(log)
  local half = LOG_BYTES // 2
  return #log <= LOG_BYTES and log or log:sub(1, half) .. "\n[...]\n" .. log:sub(-half)
end

--- The failure that a process's end stands for, or nil when it exited with 0.
---@param outcome Outcome
---@param timeout number the limit that is the variant's own, and not the budget's
---@param statuses? table<integer, Status> by exit code; others are crashes
---@return Measurement?
function trial.failure_of(outcome, timeout, statuses)
  local log = outcome.stdout .. outcome.stderr
  if outcome.code == 0 then
    return nil
  elseif outcome.status == "interrupted" or host.interrupted() then
    return { status = "cut" }
  elseif outcome.status == "timeout" then
    log = ("stopped after %.1f s\n%s"):format(outcome.seconds, log)
    return { status = outcome.seconds >= timeout and "timeout" or "cut", log = log }
  elseif outcome.signal then
    -- Nothing but the out-of-memory killer is expected to send SIGKILL.
    log = ("ended by signal %d\n%s"):format(outcome.signal, log)
    return { status = outcome.signal == 9 and "memory" or "crash", log = log }
  end
  local named = killed_for_memory(log) and "memory" or statuses and statuses[outcome.code]
  return { status = named or "crash", log = log }
end

--- Whether it ended as it would on a dead node. The budget's last trial is cut anyway.
---@param session Session
---@param result Trial
---@return boolean
local function may_have_lost_node(session, result)
  local is_early_cut = result.status == "cut" and host.now() + LAST_SECONDS < session.last_chance
  return is_early_cut or tables.index({ "crash", "timeout", "memory" }, result.status) ~= nil
end

--- Journals a measurement, unless it was cut. A failure that an interrupt, a full disk or a dead
--- node may have caused is not held against the variant.
---@param session Session
---@param problem Subject|{setup: string, series: string?, basis: string?}
---@param phase Phase
---@param result Trial
---@return Trial
function trial.record(session, problem, phase, result)
  if
    session.platform.cluster
    and not host.interrupted()
    and may_have_lost_node(session, result)
  then
    session.platform.cluster:require_answers(result.host)
  end
  if result.status ~= "ok" and host.interrupted() then
    result.status = "cut"
  elseif result.status ~= "ok" and result.status ~= "cut" then
    session.runner.cache:require_space(shortened(result.log or ""))
  end
  if result.status ~= "cut" then
    local record = tables.merge(result, {
      type = "trial",
      fingerprint = session.store.fingerprint,
      benchmark = problem.benchmark,
      backend = problem.backend or "c",
      unit = problem.unit or "GFLOP/s",
      better = problem.better or "higher",
      metric = problem.metric,
      mode = problem.mode,
      basis = problem.basis or "measured",
      setup = problem.setup,
      series = problem.series,
      phase = phase,
      log = result.log and shortened(secrets.hide(result.log)),
    })
    session.store.journal:append(record)
    session.store.progress:count(record)
  end
  return result
end

---@param problem Problem
---@param config Config
---@param deadline number
---@param identity? Identity
---@return Trial
function trial.measure(problem, config, deadline, identity)
  local start = host.now()
  return tables.merge(problem.measure(config, deadline), {
    config = config,
    seconds = host.now() - start,
    better = problem.better,
    identity = identity and identity.name,
    inputs = identity and identity.inputs,
  })
end

---@param session Session
---@param problem Problem
---@param phase Phase
---@param config Config
---@param deadline number
---@return Trial
function trial.run(session, problem, phase, config, deadline)
  return trial.record(session, problem, phase, trial.measure(problem, config, deadline))
end

return trial
