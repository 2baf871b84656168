-- Says why a binary is far below the machine's peak. No option of HPL.dat makes up for its BLAS.
local peak = require("search.benchmarks.ceiling")
local preloads = require("search.benchmarks.hpl.external.preloads")
local tables = require("support.tables")
local wording = require("results.wording")

-- An optimized BLAS gets more of the peak than this even in a small solve.
local SLOW_SHARE = 0.15
local CLEAR_GAIN = 2

--- The fastest trial with the binary's own BLAS.
---@param trials Trials
---@return Trial?
local function own_best(trials)
  local own = tables.filter(trials.passed, function(result)
    return result.config.blas == preloads.INSTALLED
  end)
  return tables.ranked(own, function(result)
    return result.value
  end)[1]
end

---@param tune ExternalTune
---@param winner Standing
---@return string
local function reason(tune, winner)
  local trials, blis = tune.trials, tune.session.platform.tools.libraries[1].name
  if preloads.is_tuned(winner.config.blas) or trials:has_passed_with(blis) then
    return "it had an optimized BLAS, so suspect the small N, a busy machine or its MPI"
  end
  local remedy = tune.can_preload and "a larger --budget or --blas tries others"
    or "link it with an optimized one, such as OpenBLAS, BLIS or MKL"
  return "its BLAS is the likely reason: " .. remedy
end

---@param tune ExternalTune
---@param winner Standing
return function(tune, winner)
  local session, path, own = tune.session, tune.trials.binary.path, own_best(tune.trials)
  local limit = not session.request.gpus and peak.of_all_nodes(session)
  if not limit then
    return
  end
  local function tell(result, why)
    local format = "%s reached only %s of the measured FMA peak at N = %d; %s"
    session.store:note(format, path, wording.percent(result.value / limit), result.config.n, why)
  end
  local is_mended = own
    and winner.config.blas ~= preloads.INSTALLED
    and own.value < math.min(SLOW_SHARE * limit, winner.value / CLEAR_GAIN)
  if is_mended then
    tell(own, "its own BLAS is the likely reason, so run-hpl.sh preloads " .. winner.config.blas)
  elseif winner.value < SLOW_SHARE * limit then
    tell(winner, reason(tune, winner))
  end
end
