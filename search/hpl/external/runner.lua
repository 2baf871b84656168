-- One launch of the user's binary, and the verdict on each of its tests.
local cost = require("search.hpl.external.cost")
local deployment = require("search.hpl.deployment")
local files = require("support.files")
local gpu_hpl = require("search.hpl.gpu_hpl")
local hpl_log = require("results.hpl_log")
local launch = require("search.hpl.launch")
local loader_trace = require("search.hpl.external.loader_trace")
local matching = require("search.hpl.external.matching")
local preloads = require("search.hpl.external.preloads")
local tables = require("support.tables")
local trial = require("search.engine.trial")

local runner = {}

---@class RunLimits
---@field timeout number after which the binary counts as hung
---@field deadline number
---@field traced boolean find out where dgemm comes from

---@param session Session
---@param binary HplBinary
---@param config Config
---@return Launch
function runner.launch(session, binary, config)
  local gpus = session.request.gpus
  local how = deployment.launch(session, config, function(kind)
    local preload = preloads.find(kind, config.blas)
    local env = tables.merge(preload.env, gpus and gpu_hpl.env(gpus) or {})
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
  if #tests > 1 and #log.results == 0 and outcome.status ~= "timeout" then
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

---@param session Session
---@param binary HplBinary
---@param batch Batch
---@param limits RunLimits
---@return Trial[] for some of the tests; for one test, always one
function runner.run(session, binary, batch, limits)
  local how, traces = runner.launch(session, binary, batch.tests[1]), session.scratch .. "/traces"
  if limits.traced then
    how.env = tables.merge(how.env, loader_trace.prepare(traces))
  end
  for _, kind in ipairs(preloads.is_tuned(batch.tests[1].blas) and session:kinds() or {}) do
    local path = session.scratch .. "/" .. preloads.tuned_path(kind)
    files.ensure_directory(files.dirname(path))
    files.write(path, preloads.tuned_library(kind) or "")
  end
  local command = { timeout = limits.timeout, deadline = limits.deadline }
  local outcome = launch.trial(session, how, batch.options, command)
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
  return results
end

return runner
