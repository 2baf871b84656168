-- Runs the winners in turn, and judges whether the new runs bear out each row's figure.
local failure = require("support.failure")
local race = require("search.engine.race")
local statistics = require("support.statistics")
local tables = require("support.tables")
local text = require("support.text")

local rounds = {}

---@class Tolerance
---@field given? number By --tolerance.
---@field noise number What the tune met on this machine.

--- What became of one row.
---@class Finding
---@field verdict Verdict
---@field recorded {value: number, spread: number[], runs: integer, basis: string}
---@field [string] any

local LEAST_TOLERANCE = 0.05
local MOST_NOISE = 0.25 -- However noisy the machine, a gross loss must show.
local CAUSE_BYTES = 2000
local KEYS_OF_ROW = { "benchmark", "backend", "metric", "mode", "unit", "better", "config" }

---@param spread number[]
---@return number
local function width(spread)
  return spread[2] / spread[1] - 1
end

--- The greatest drift of a search's reference, or the usual width of a spread if that is more.
---@param rows Row[] Of a tune.
---@return number
function rounds.noise(rows)
  local widths = tables.map(rows, function(row)
    return row.basis == "measured" and row.runs > 1 and width(row.spread) or nil
  end)
  local drifts = tables.field(tables.field(rows, "drift"), "change")
  return math.max(widths[1] and statistics.median(widths) or 0, table.unpack(drifts))
end

--- A quarter of the runs at each end is left out, so that one disturbance excuses nothing.
---@param values number[]
---@return number
local function scatter(values)
  local sorted, outer = tables.join(values), math.max(#values // 4, 1)
  table.sort(sorted)
  return #sorted > 2 * outer and width({ sorted[1 + outer], sorted[#sorted - outer] }) or 0
end

--- How much worse than the row's figure the new median may be, and whether it is within that.
---@param row Row
---@param values number[] At least one.
---@param allowed Tolerance
---@return table fields Of a Finding.
local function judge(row, values, allowed)
  local sign, median = row.better == "lower" and 1 or -1, statistics.median(values)
  local noise = math.max(allowed.noise, width(row.spread), scatter(values), LEAST_TOLERANCE)
  local tolerance = allowed.given or math.min(noise, MOST_NOISE)
  local limit = row.value * (1 + sign * tolerance)
  return {
    verdict = sign * (median - limit) <= 0 and "holds" or "regressed",
    value = median,
    spread = statistics.spread(values),
    runs = #values,
    change = median / row.value - 1,
    tolerance = tolerance,
    limit = limit,
  }
end

--- One for each of the winner's rows.
---@param rerun Rerun
---@param allowed Tolerance
---@return Finding[]
function rounds.findings(rerun, allowed)
  local account = {
    ran = rerun.ran,
    changed = rerun.changed[1] and rerun.changed,
    remarks = rerun.remarks[1] and tables.distinct(rerun.remarks),
  }
  local findings = {}
  for index, row in ipairs(rerun.winner.rows) do
    local values = rerun.values[index] or {}
    local outcome = rerun.verdict and { verdict = rerun.verdict, cause = rerun.cause }
      or values[1] and judge(row, values, allowed)
      or { verdict = "unavailable", cause = "it is no longer measured" }
    findings[index] = tables.merge(outcome, rerun.prepared and account or {}, {
      kind = rerun.winner.kind.folder,
      recorded = { value = row.value, spread = row.spread, runs = row.runs, basis = row.basis },
    })
    for _, key in ipairs(KEYS_OF_ROW) do
      findings[index][key] = row[key]
    end
  end
  return findings
end

---@param rerun Rerun
---@param clock Clock
local function run_once(rerun, clock)
  local result, rows = rerun.prepared.run()
  if clock.interrupted() then
    failure.interrupted("interrupted")
  elseif result.status ~= "ok" then
    local log = (result.log or ""):sub(1, CAUSE_BYTES):gsub("%s+$", "")
    return rerun:settle("failed", ("%s: %s"):format(result.status, log))
  end
  ---@cast rows -nil
  rerun.runs = rerun.runs + 1
  for index, row in ipairs(rerun.winner.rows) do
    local own = rows[tables.index(tables.field(rows, "metric"), row.metric)]
    rerun.values[index] = rerun.values[index] or {}
    table.insert(rerun.values[index], own and own.value)
  end
end

--- A round runs each winner once, so that a passing disturbance costs none of them its median.
--- There are no pauses, since the tune's figures are those of a busy CPU.
---@param reruns Rerun[] Each gains its values, or the verdict "failed".
---@param allowed Tolerance
---@param progress Progress
---@param pacing Pacing
function rounds.run(reruns, allowed, progress, pacing)
  -- The later steps are for the winners whose median does not hold so far. They have a least
  -- duration, since a few short runs in a row would all fall into one dip of the machine's pace.
  local steps = {
    { runs = math.min(race.MIN_ROUNDS, pacing.max_rounds), long_runs = 1, seconds = 0 },
    { runs = 7, long_runs = 3, seconds = pacing.suspect_seconds[1] },
    { runs = 11, long_runs = 3, seconds = pacing.suspect_seconds[2] },
  }
  for number, step in ipairs(steps) do
    local finish = pacing.clock.now() + step.seconds
    local function is_due(rerun)
      if rerun.verdict then
        return false
      elseif rerun.prepared.is_long then
        return rerun.runs < step.long_runs
      end
      return rerun.runs < step.runs or pacing.clock.now() < finish
    end
    local round = tables.filter(reruns, is_due)
    if round[1] and number == 1 then
      progress:note(("running %s again"):format(text.counted(#round, "winner")))
    elseif round[1] then
      local format = "running %s again, for %s or more"
      progress:note(format:format(text.counted(#round, "suspect"), text.duration(step.seconds)))
    end
    while round[1] do
      for _, rerun in ipairs(round) do
        run_once(rerun, pacing.clock)
      end
      round = tables.filter(round, is_due)
    end
    reruns = tables.filter(reruns, function(rerun)
      return tables.index(tables.field(rounds.findings(rerun, allowed), "verdict"), "regressed")
    end)
  end
end

return rounds
