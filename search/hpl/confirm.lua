-- --confirm: runs the emitted files at full size, for as long as that takes.
local failure = require("support.failure")
local host = require("host")
local launch = require("search.hpl.launch")
local outputs = require("search.hpl.outputs")
local rows = require("search.engine.rows")
local sizes = require("search.hpl.sizes")
local solver_log = require("results.solver_log")
local tables = require("support.tables")
local text = require("support.text")
local with_energy = require("search.engine.energy")

---@param session Session
---@param emitted Row
---@return Measurement? result nil when interrupted
local function run_in_full(session, emitted)
  local folder, duration = assert(session.folder), text.duration(emitted.seconds)
  local left = (session.job_end or math.huge) - host.now()
  if emitted.seconds > left then
    local format = "--confirm needs about %s, but the job ends in %s; submit the batch script in %s"
    failure.work(format, duration, text.duration(left), folder.path)
  end
  local notice = "running N = %d in full, for about %s (predicted)"
  session.progress:note(notice:format(emitted.config.n, duration))
  session.progress:stage("hpl confirmation", host.now() + emitted.seconds)
  local timeout = 600 + 100 * emitted.seconds -- hpcc runs its other benchmarks first
  local outcome = launch.script(session, folder.path, { timeout = timeout }, session.emitted)
  folder:write("confirm.log", outcome.stdout .. outcome.stderr)
  local result = launch.verdict(session, outcome, timeout, emitted.config)
  if host.interrupted() then
    return nil
  elseif result.status ~= "ok" then
    local format = "the emitted HPL.dat failed at full size (%s); see %s/confirm.log"
    failure.work(format, result.status, folder.path)
  end
  result.details.energy = solver_log.parse(outcome.stdout).energies[1]
  return result
end

--- An earlier tune's row may have been confirmed before, and then keeps its prediction.
---@param emitted Row
---@param result Measurement
---@return Row
local function confirmed_row(emitted, result)
  local row = tables.merge(emitted, outputs.verification(result.details.residual), {
    value = result.value,
    spread = { result.value, result.value },
    runs = 1,
    basis = "measured",
    verified = true,
    seconds = sizes.seconds(emitted.config.n, result.value),
    method = "one complete run",
    prediction = emitted.prediction or { value = emitted.value, spread = emitted.spread },
  })
  return with_energy(row, { result.details.energy })
end

---@param session Session whose tune has written HPL's files
return function(session)
  local wanted = { type = "results", fingerprint = session.fingerprint, group = "hpl" }
  local list = tables.join(assert(session.journal:last(wanted)).rows)
  local result = run_in_full(session, list[2])
  if result then
    list[2] = confirmed_row(list[2], result)
    rows.publish(session, "hpl", 1, list)
  end
end
