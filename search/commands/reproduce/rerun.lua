-- Gets the winners ready, has them run, and says how each row fared.
local all = require("search.benchmarks.catalog")
local failure = require("support.failure")
local file_checks = require("search.commands.reproduce.files")
local fpga = require("search.backends.fpga.reproduce")
local host = require("host")
local hpl = require("search.benchmarks.hpl.reproduce")
local kernel = require("search.commands.reproduce.kernel")
local problem = require("search.commands.reproduce.problem")
local run_rounds = require("search.commands.reproduce.rounds")
local statistics = require("support.statistics")
local tables = require("support.tables")
local verdict = require("search.commands.reproduce.verdict")

--- A winner, ready to run.
---@class Prepared
---@field change? string how today's problem differs from the row's, so that nothing is to run
---@field run? fun(): Measurement, {metric: string, value: number}[]? the figures of one that passed
---@field account Account
---@field files WantedFile[]
---@field is_long? boolean a single run has to do, unless it is suspect

--- Raises a failure where the winner cannot run here.
---@alias Preparer fun(stage: RerunStage, winner: Winner): Prepared

---@alias Verdict "holds"|"regressed"|"failed"|"changed"|"unavailable"|"skipped"

---@class Attempt
---@field winner Winner
---@field prepared? Prepared
---@field verdict? Verdict of all its rows, where no figure decides
---@field cause? string
---@field runs integer that passed
---@field values number[][] of each row

--- What became of one row.
---@class Finding
---@field verdict Verdict
---@field recorded {value: number, spread: number[], runs: integer, basis: string}
---@field [string] any

---@param stage RerunStage
---@param winner Winner
---@return Attempt
local function attempt_of(stage, winner)
  local row, is_hpl = winner.rows[1], winner.record.group == "hpl"
  local attempt = { winner = winner, runs = 0, values = {} }
  local is_emitted = is_hpl and row.metric == "emitted"
  local change = is_emitted and problem.of_hpl(stage.tuned, row)
  if change then
    return tables.merge(attempt, { verdict = "changed", cause = change })
  elseif row.basis ~= "measured" then
    return tables.merge(attempt, { verdict = "skipped", cause = "it is predicted" })
  elseif is_emitted and not stage.args.confirm then
    return tables.merge(attempt, { verdict = "skipped", cause = "the full size needs --confirm" })
  end
  local runner = is_hpl and hpl or all.is_fpga(row.backend) and fpga or kernel
  local is_ready, prepared = xpcall(runner.prepare, failure.traced, stage, winner)
  if host.interrupted() then
    failure.interrupted("interrupted")
  elseif not is_ready then
    return tables.merge(attempt, { verdict = "unavailable", cause = tostring(prepared) })
  elseif prepared.change then
    return tables.merge(attempt, { verdict = "changed", cause = prepared.change })
  end
  prepared.account:add(
    "site file",
    stage.session.platform.site and stage.session.platform.site.path
  )
  return tables.merge(attempt, { prepared = prepared })
end

---@param attempt Attempt
---@param index integer
---@param leniency Leniency
---@return Finding
local function finding_of(attempt, index, leniency)
  local row, values = attempt.winner.rows[index], attempt.values[index] or {}
  local finding = {
    kind = attempt.winner.kind.folder,
    recorded = { value = row.value, spread = row.spread, runs = row.runs, basis = row.basis },
    verdict = attempt.verdict,
    cause = attempt.cause,
  }
  if attempt.prepared then
    finding = tables.merge(finding, attempt.prepared.account:fields())
  end
  for _, key in ipairs({ "benchmark", "backend", "metric", "mode", "unit", "better", "config" }) do
    finding[key] = row[key]
  end
  if attempt.verdict or not values[1] then
    return tables.merge({ verdict = "unavailable", cause = "it is no longer measured" }, finding)
  end
  local judged = verdict.of(row, values, leniency)
  return tables.merge(finding, {
    verdict = judged.holds and "holds" or "regressed",
    value = statistics.median(values),
    spread = statistics.spread(values),
    runs = #values,
    change = statistics.median(values) / row.value - 1,
    tolerance = judged.tolerance,
    limit = judged.limit,
  })
end

--- The files of a winner that cannot run here are checked as far as its row names them.
---@param attempt Attempt
---@return WantedFile[]
local function files_of(attempt)
  local winner, origin = attempt.winner, attempt.winner.rows[1].kernel
  return attempt.prepared and attempt.prepared.files
    or tables.join(
      { origin and { file = origin.file, sha256 = origin.sha256, kind = winner.kind } },
      winner.record.group == "hpl"
          and { { file = "HPL.dat" }, { file = "run-hpl.sh", is_program = true } }
        or {}
    )
end

---@param stage RerunStage
---@param leniency Leniency
---@return Finding[]
---@return FileCheck[]
return function(stage, leniency)
  local attempts = tables.map(stage.tuned.winners, function(winner)
    return attempt_of(stage, winner)
  end)
  run_rounds(attempts, leniency, stage.session.store.progress)
  local findings, wanted = {}, {}
  for _, attempt in ipairs(attempts) do
    wanted = tables.join(wanted, files_of(attempt))
    for index in ipairs(attempt.winner.rows) do
      table.insert(findings, finding_of(attempt, index, leniency))
    end
  end
  return findings,
    tables.distinct(file_checks.of(stage.tuned, wanted), function(check)
      return check.file
    end)
end
