-- What an HPL search leaves: HPL.dat, run-hpl.sh and their rows, and --confirm's run of them.
local failure = require("support.failure")
local hpl_files = require("generator.hpl_files")
local host = require("host")
local launch = require("search.hpl.launch")
local official = require("search.hpcc.official")
local race = require("search.engine.race")
local rows = require("search.engine.rows")
local sizes = require("search.hpl.sizes")
local tables = require("support.tables")
local text = require("support.text")

local outputs = {}

---@class Prediction
---@field value number GFLOP/s
---@field spread number[]
---@field method string how it was made, in words
---@field predicted_gain? number over the baseline, at the same size

---@class HplWinner
---@field binary string its name for people
---@field launch Launch
---@field standing Standing complete solves; the configuration has their n
---@field finalists table[]
---@field prediction Prediction for the emitted size
---@field baseline? Standing at the same n
---@field baseline_name? string
---@field install? fun(folder: Folder) writes what else the script needs

---@param residual? number some binaries print only PASSED
---@return Validation[]?
local function validations_of(residual)
  return residual and { { name = "residual", error = residual, tolerance = launch.THRESHOLD } }
end

---@param n integer
---@param machine Machine
---@return string[]?
local function remarks_on(n, machine)
  local remarks = official.too_small("the coefficients", 8 * n * n, { machine = machine })
  return remarks[1] and remarks
end

---@param metric string
---@param standing Standing
---@param ranks {cpus: integer[]}[]
---@param machine Machine
---@return Row
function outputs.row(metric, standing, ranks, machine)
  local typical = tables.ranked(standing.runs, function(run)
    return -math.abs(run.value - standing.value)
  end)[1]
  return rows.measured({
    benchmark = "hpl",
    metric = metric,
    mode = "mpi",
    threads = #tables.join(table.unpack(tables.field(ranks, "cpus"))),
    config = standing.config,
    provisional = standing.provisional,
    residual = typical.details.residual,
    validations = validations_of(typical.details.residual),
    remarks = remarks_on(standing.config.n, machine),
    profile = typical.details.profile,
  }, tables.field(standing.runs, "value"))
end

---@param search Row
---@param config Config
---@param prediction Prediction
---@return Row
local function emitted_row(search, config, prediction)
  local row = tables.merge(search, prediction, {
    metric = "emitted",
    config = config,
    basis = "predicted",
    verified = false,
    runs = 0,
    seconds = sizes.seconds(config.n, prediction.value),
    memory_bytes = sizes.memory(config),
  })
  row.residual, row.validations, row.profile, row.provisional = nil, nil, nil, nil
  return row
end

---@param session Session
---@param winner HplWinner
function outputs.write(session, winner)
  if not session:supersedes("hpl", winner.standing.provisional) then
    return
  end
  local folder = session.folder --[[@as Folder]]
  local measured = winner.standing.config
  local config = sizes.with_n(measured, sizes.filling(session.request.memory, measured))
  local search = outputs.row("search", winner.standing, winner.launch.ranks, session.machine)
  search.binary = winner.binary
  local list = { search, emitted_row(search, config, winner.prediction) }
  list[2].remarks = remarks_on(config.n, session.machine)
  search.finalists = winner.finalists
  if winner.baseline then
    list[3] = outputs.row("baseline", winner.baseline, winner.launch.ranks, session.machine)
    list[3].source = winner.baseline_name
    search.gain = search.value / list[3].value
    search.tied_with_baseline = race.tied(winner.standing, winner.baseline)
  end

  if winner.install then
    winner.install(folder)
  end
  local title = "Tuned by Flopsmith for " .. winner.binary
  local subtitle = ("%s, layout %s; start it with run-hpl.sh"):format(
    session.machine.cpu,
    config.layout
  )
  folder:write("HPL.dat", hpl_files.dat(config, title, subtitle))
  folder:write("run-hpl.sh", hpl_files.script(winner.launch), "777")
  session:publish("hpl", 1, list)
end

--- Runs the emitted files at full size, for as long as that takes.
---@param session Session
function outputs.confirm(session)
  local folder = session.folder --[[@as Folder]]
  local record =
    session.journal:last({ type = "results", fingerprint = session.fingerprint, group = "hpl" })
  local list = tables.join(record and record.rows or {})
  local predicted = list[2]
  session.progress:note(
    ("running N = %d in full, for about %s (predicted)"):format(
      predicted.config.n,
      text.duration(predicted.seconds)
    )
  )
  session.progress:stage("hpl confirmation", host.now() + predicted.seconds)
  local timeout = 600 + 100 * predicted.seconds -- hpcc runs its other benchmarks first
  local outcome = launch.script(session, folder.path, { timeout = timeout })
  folder:write("confirm.log", outcome.stdout .. outcome.stderr)
  local result = launch.verdict(session, outcome, timeout, predicted.config)
  if host.interrupted() then
    return
  elseif result.status ~= "ok" then
    local format = "the emitted HPL.dat failed at full size (%s); see %s/confirm.log"
    failure.work(format, result.status, folder.path)
  end
  list[2] = rows.measured(
    tables.merge(predicted, {
      value = result.value,
      spread = { result.value, result.value },
      runs = 1,
      basis = "measured",
      verified = true,
      residual = result.details.residual,
      validations = validations_of(result.details.residual),
      seconds = sizes.seconds(predicted.config.n, result.value),
      method = "one complete run",
      prediction = { value = predicted.value, spread = predicted.spread },
    }),
    { result.value }
  )
  session:publish("hpl", 1, list)
end

return outputs
