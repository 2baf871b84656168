-- The race of the finalists and the untuned run, and the files for its winner.
local Space = require("search.engine.space")
local Trials = require("search.benchmarks.hpl.external.trials")
local cost = require("search.benchmarks.hpl.external.cost")
local external_space = require("search.benchmarks.hpl.external.space")
local failure = require("support.failure")
local files = require("support.files")
local give_up = require("search.engine.give_up")
local halving = require("search.benchmarks.hpl.external.halving")
local host = require("host")
local mpi_mismatch = require("search.benchmarks.hpl.external.mpi_mismatch")
local note_slow_blas = require("search.benchmarks.hpl.external.slow_blas")
local outputs = require("search.benchmarks.hpl.outputs")
local predict = require("search.benchmarks.hpl.external.prediction")
local preloads = require("search.benchmarks.hpl.external.preloads")
local race = require("search.engine.race")
local rows = require("search.engine.rows")
local runner = require("search.benchmarks.hpl.external.runner")
local sizes = require("search.benchmarks.hpl.sizes")
local tables = require("support.tables")
local update = require("search.benchmarks.hpl.update")

local final = {}

local MOST_ROUNDS = 5

---@param tune ExternalTune
---@param configs Config[]
---@param n integer
---@return number
local function round_seconds(tune, configs, n)
  local seconds = 0
  for _, config in ipairs(configs) do
    seconds = seconds + cost.launch(tune.trials.passed, { tune.trials:test(config, n) })
  end
  return seconds
end

--- The best, the untuned run, and where that leaves time, the one that came closest to the best.
---@param tune ExternalTune
---@param seconds number
---@return Config[]
local function entrants(tune, seconds)
  local function sound(configs)
    return tables.filter(tables.distinct(configs, Space.key), function(config)
      return not tune.trials:has_failed(config)
    end)
  end
  local needed = sound({ tune.best, tune.baseline })
  local all = sound(tables.join(needed, { tune.runner_up }))
  return race.MIN_ROUNDS * round_seconds(tune, all, tune.ladder[1]) <= seconds and all or needed
end

---@param tune ExternalTune
---@param configs Config[]
---@param seconds number
---@return integer
local function race_size(tune, configs, seconds)
  local pinned = tune.session.request.hpl_n
  if pinned and (pinned == tune.ladder[1] or round_seconds(tune, configs, pinned) <= seconds) then
    return pinned
  end
  local n = halving.largest(tune.ladder, function(size)
    return race.MIN_ROUNDS * round_seconds(tune, configs, size) <= seconds
  end) or tune.ladder[1]
  if pinned and not host.interrupted() then
    tune.session.store:note(
      "a solve of N = %d needs a larger --budget; N = %d is solved",
      pinned,
      n
    )
  end
  return n
end

---@param tune ExternalTune
---@param finish number
---@return Standing[] their configurations have n
local function run_race(tune, finish)
  local trials, seconds = tune.trials, finish - host.now()
  local configs = entrants(tune, seconds)
  local n = race_size(tune, configs, seconds)
  local list = tables.map(configs, function(config)
    return { config = trials:test(config, n), seconds = round_seconds(tune, { config }, n) }
  end)
  local limits = {
    finish = finish,
    last_chance = tune.session.last_chance,
    rounds = MOST_ROUNDS,
    keep_all = true,
  }
  return race.run(tune.session, trials:race_problem(), list, limits)
end

---@param tune ExternalTune
---@param config Config
---@return boolean
function final.may_win(tune, config)
  return external_space.obeys(tune.space, tune.session.request.pins.hpl, config)
    and not tune.trials:has_failed(Trials.without_n(config))
end

--- Without a fresh run, the largest trial of the best configuration that has never failed.
---@param tune ExternalTune
---@return Standing?
local function provisional(tune)
  for _, config in ipairs(tables.join({ tune.best }, tune.former, { tune.baseline })) do
    local own = tables.filter(tune.trials.passed, function(result)
      return Space.key(Trials.without_n(result.config)) == Space.key(config)
    end)
    local largest = tables.ranked(own, function(result)
      return result.config.n
    end)[1]
    if largest and final.may_win(tune, config) then
      return tables.merge(race.standing(largest.config, { largest }), { provisional = true })
    end
  end
  return nil
end

--- Raises the failure of a tune that has no winner.
---@param tune ExternalTune
---@return any never
function final.give_up(tune)
  local last = tune.trials.last_failure
  if last and not host.interrupted() then
    local format = "no trial of %s passed%s; the last ended as %s:\n%s"
    local which = #tune.trials.passed > 0 and " that could be the winner" or ""
    local log = (last.log or ""):sub(-4000):gsub("%s+$", "")
    local hint = last.status == "timeout" and "\nif it was only slow, give a larger --budget" or ""
    if which == "" and mpi_mismatch.failed_to_start(last.log or "") then
      hint = "\nmost likely it was "
        .. mpi_mismatch.advice(tune.session.platform, tune.trials.binary)
    end
    failure.work(format, tune.trials.binary.path, which, last.status, log .. hint)
  end
  return give_up(tune.session, "hpl")
end

--- The rate of all nodes at the pace of the slowest kind's GEMM, or else of its FMA peak.
---@param session Session
---@return number?
local function ceiling(session)
  local gpus, slowest = session.request.gpus, math.huge
  if gpus then
    return gpus.gflops and gpus.gflops * gpus.count * #session.platform.cluster.nodes
  end
  for _, kind in ipairs(session:kinds()) do
    local gemm = update.ranking(kind.store)
    slowest = math.min(slowest, gemm and gemm[1].value or kind.store.peaks["double node"] or 0)
  end
  return slowest * #session.platform.cluster.nodes
end

---@param tune ExternalTune
---@param winner Standing
---@param finalists Standing[]
---@param baseline? Standing
---@return Launch?
local function write(tune, winner, finalists, baseline)
  local session, binary = tune.session, tune.trials.binary
  -- Only a BLAS that has the tuned GEMM, or was measured against it, is known to reach its rate.
  local is_at_hand = tune.trials:has_passed_with(preloads.tuned_over(winner.config.blas))
  local limits = { rate = ceiling(session), is_at_hand = is_at_hand }
  for _, name in ipairs(winner.runs[1].details.ignored) do
    session.store:note("%s does not honour %s = %s", binary.path, name, winner.config[name])
  end
  return outputs.write(session, {
    binary = binary.path,
    binary_sha256 = binary.sha256,
    launch = runner.launch(session, binary, winner.config),
    standing = winner,
    finalists = rows.finalists(finalists),
    prediction = predict(winner, sizes.emitted(session, winner.config), limits),
    baseline = baseline,
    baseline_name = session.request.from or ("the untuned run of " .. files.basename(binary.path)),
  })
end

--- One rank is no answer where more were wanted, and none of those launches passed.
---@param tune ExternalTune
local function require_several_ranks(tune)
  local trials, pins = tune.trials, tune.session.request.pins.hpl
  local failures = tables.map(tables.keys(trials.failed), function(key)
    return trials.failed[key]
  end)
  local crash = tables.find(failures, function(result)
    return result.status == "crash"
      and Trials.spans(result)
      and (not pins.layout or tables.index(tune.space.values.layout, result.config.layout))
  end)
  if crash and not tables.find(trials.passed, Trials.spans) then
    mpi_mismatch.refuse_one_rank(tune.session.platform, trials.binary, crash)
  end
end

---@param tune ExternalTune
---@param finish number
---@return Launch?
function final.run(tune, finish)
  tune.session.store.progress:stage("hpl race")
  local standings = run_race(tune, finish)
  local eligible = race.standings(tables.filter(standings, function(standing)
    return final.may_win(tune, standing.config)
  end))
  local winner = eligible[1] or provisional(tune) or final.give_up(tune)
  local against = tables.find(standings, function(standing)
    return Space.key(Trials.without_n(standing.config)) == Space.key(tune.baseline or {})
  end)
  require_several_ranks(tune)
  note_slow_blas(tune, winner)
  return write(tune, winner, eligible, eligible[1] and against)
end

return final
