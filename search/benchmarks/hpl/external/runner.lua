-- One launch of the user's binary, and the verdict on each of its tests.
local cost = require("search.benchmarks.hpl.external.cost")
local deployment = require("search.benchmarks.hpl.deployment")
local files = require("support.files")
local gpu_hpl = require("search.benchmarks.hpl.gpu_hpl")
local hpl_log = require("search.benchmarks.hpl.log")
local launch = require("search.benchmarks.hpl.launch")
local leftovers = require("search.benchmarks.hpl.launch.leftovers")
local loader_trace = require("search.benchmarks.hpl.external.loader_trace")
local matching = require("search.benchmarks.hpl.external.matching")
local mpi_mismatch = require("search.benchmarks.hpl.external.mpi_mismatch")
local preloads = require("search.benchmarks.hpl.external.preloads")
local tables = require("support.tables")
local trial = require("search.engine.trial")

local runner = {}

---@class RunLimits
---@field timeout number after which the binary counts as hung
---@field deadline number
---@field traced boolean find out where dgemm comes from
---@field keep_in? string gets the files that the binary writes; a temporary folder, unless given

---@param session Session
---@param binary HplBinary
---@param config Config
---@param is_trial? boolean
---@return Launch
function runner.launch(session, binary, config, is_trial)
  local gpus = session.request.gpus
  local trial_env = is_trial and gpus and gpu_hpl.program(gpus).trial_env or {}
  local how = deployment.launch(session, config, function(kind)
    local preload = preloads.find(kind, config.blas)
    local env = tables.merge(preload.env, gpus and gpu_hpl.env(gpus) or {}, trial_env)
    return { env = env, preloads = preload.files }
  end)
  how.binary, how.arguments = binary.path, gpus and gpu_hpl.arguments(config, gpus, binary.path)
  return how
end

--- The tests that have a verdict. Of those that lack one, the first takes the blame and the others
--- are left for another launch; after the last verdict, a bad end is the last test's.
---@param session Session
---@param tests Config[]
---@param outcome Outcome
---@param timeout number
---@return Trial[]
local function verdicts(session, tests, outcome, timeout)
  local log, output = hpl_log.parse(outcome.stdout), outcome.stdout .. outcome.stderr
  local rows, strays = matching.assign(tests, log)
  local failed = trial.failure_of(outcome, timeout, launch.STATUSES)
  local complaint = mpi_mismatch.complaint(output)
  if complaint then
    -- hpcc goes on with its defaults, so how the launch ended says nothing.
    failed = { status = "crash", log = complaint .. "\n" .. output }
    return { tables.merge(failed, { config = tests[1], seconds = outcome.seconds }) }
  elseif #tests > 1 and #log.results == 0 and outcome.status ~= "timeout" then
    return {} -- any of them may be the cause
  end
  local results, blamed = {}, false
  for position, test in ipairs(tests) do
    local row, result = rows[position], nil
    local is_spoilt = failed and not blamed and position == #tests
    if row and (row.passed == false or row.passed and not is_spoilt) then
      result = launch.judge(session, row, test, output)
      -- Some binaries exit with an error after FAILED, which then needs no other culprit.
      blamed = blamed or not row.passed and (outcome.code or 0) ~= 0
    elseif not blamed then
      result, blamed = failed or launch.judge(session, row or strays[1], test, output), true
    end
    if result and result.details then
      result.details.ignored = matching.ignored(test, row, log)
    end
    results[#results + 1] = result
      and tables.merge(result, { config = test, seconds = outcome.seconds / #tests })
  end
  return results
end

--- A rate is not credited to a library that had no part in it.
---@param result Trial that passed
---@param preload? string
---@param source? string where dgemm came from
local function check_source(result, preload, source)
  result.details.dgemm = source
  if preload and files.basename(preload) ~= files.basename(source or "") then
    result.status, result.value, result.details = "wrong", nil, nil
    result.log = ("preloading %s has no effect: dgemm came from %s"):format(
      preload,
      source or "no shared library"
    )
  end
end

--- Each launch has a folder of its own, outside the cache, so that no end of the tune loses what
--- the binary writes there.
---@param session Session
---@param how Launch
---@param batch Batch
---@param limits RunLimits
---@return Outcome
---@return string? folder where the binary left files
local function launch_apart(session, how, batch, limits)
  local inputs = launch.files(how, batch.options)
  for _, kind in ipairs(preloads.is_tuned(batch.tests[1].blas) and session:kinds() or {}) do
    inputs[preloads.tuned_path(kind.platform)] = preloads.tuned_library(kind) or ""
  end
  if limits.keep_in then
    files.ensure_directory(limits.keep_in)
  end
  local shared = session.platform.cluster.allocation and "." or nil
  local folder = files.temporary_directory(limits.keep_in or shared)
  for name, content in pairs(inputs) do
    files.ensure_directory(files.dirname(folder .. "/" .. name))
    files.write(folder .. "/" .. name, content)
  end
  local command = { timeout = limits.timeout, deadline = limits.deadline }
  local outcome = launch.script(session, folder, command, how)
  local kept = leftovers.remove_inputs(folder, inputs)
  if limits.keep_in then
    leftovers.prune(limits.keep_in)
  elseif kept then
    session.store:note("the files that %s wrote are in %s", how.binary, kept)
  end
  return outcome, kept
end

---@param session Session
---@param binary HplBinary
---@param batch Batch
---@param limits RunLimits
---@return Trial[] for some of the tests; for one test, always one
function runner.run(session, binary, batch, limits)
  local how, traces =
    runner.launch(session, binary, batch.tests[1], true), session.runner.scratch .. "/traces"
  if limits.traced then
    how.env = tables.merge(how.env, loader_trace.prepare(traces))
  end
  local outcome, kept = launch_apart(session, how, batch, limits)
  local results = verdicts(session, batch.tests, outcome, limits.timeout)
  local passed = tables.filter(results, function(result)
    return result.status == "ok"
  end)
  local overhead = #passed == #batch.tests and cost.overhead(outcome.seconds, passed) or nil
  local source = limits.traced and loader_trace.read(traces) or nil
  for _, result in ipairs(passed) do
    result.details.overhead = overhead
    if limits.traced then
      check_source(result, how.preloads[1], source)
    end
  end
  return tables.map(results, function(result)
    return tables.merge(result, { files = kept })
  end)
end

return runner
