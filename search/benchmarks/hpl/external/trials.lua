-- Runs the trials of one binary, and remembers them together with those of the journal.
local Space = require("search.engine.space")
local batches = require("search.benchmarks.hpl.external.batches")
local external_binary = require("search.benchmarks.hpl.external.binary")
local gpu_hpl = require("search.benchmarks.hpl.gpu_hpl")
local host = require("host")
local launch = require("search.benchmarks.hpl.launch")
local preloads = require("search.benchmarks.hpl.external.preloads")
local runner = require("search.benchmarks.hpl.external.runner")
local sizes = require("search.benchmarks.hpl.sizes")
local tables = require("support.tables")
local trial = require("search.engine.trial")

---@class Trials: Context
---@field store Store
---@field session Session For launches.
---@field binary HplBinary
---@field allowed integer How many more trials --evaluations allows.
---@field passed Trial[]
---@field searched table<string, Trial> By configuration, with its n.
---@field failed table<string, Trial> By configuration, whatever its n.
---@field last_failure? Trial
---@field setups table<string, string> By BLAS.
local Trials = {}
Trials.__index = Trials

local SOLVES = { benchmark = "hpl", metric = "solve", mode = "mpi" }

-- A launch counts as hung after this many times its estimate, plus these seconds.
local HUNG_FACTOR, HUNG_SECONDS = 2.5, 3

-- Until one has passed, a launch gets this share of the time that is left, within these seconds.
-- Across nodes, hpcc's other benchmarks wait for the network, and a second try would get less.
local FIRST_ON_ONE_NODE = { share = 0.3, least = 3, most = 120 }
local FIRST_ACROSS_NODES = { share = 0.75, least = 3, most = 600 }

--- Whether a trial has more than one rank.
---@param result {config: Config}
---@return boolean
function Trials.spans(result)
  return result.config.p * result.config.q > 1
end

---@param session Session
---@param binary HplBinary
---@return Trials
function Trials.new(session, binary)
  local parts = { request = session.request, platform = session.platform, store = session.store }
  local fields = { session = session, binary = binary, passed = {}, searched = {}, failed = {} }
  fields.setups, fields.allowed = {}, session.request.evaluations or math.maxinteger
  return setmetatable(tables.merge(parts, fields), Trials)
end

--- The test of a configuration at about this size.
---@param config Config
---@param n integer
---@return Config
function Trials:test(config, n)
  return sizes.with_n(config, gpu_hpl.solvable(n, config.nb, self.request.gpus))
end

---@param result Trial
function Trials:remember(result)
  if result.status == "ok" then
    table.insert(self.passed, result)
  elseif result.status ~= "cut" and not host.interrupted() then
    self.failed[Space.key(sizes.without_n(result.config))], self.last_failure = result, result
  end
end

--- Names the conditions of the trials with one BLAS or, without one, those that all trials share.
---@param blas? string
---@return string
function Trials:setup(blas)
  return self.store:setup({
    self.binary.sha256,
    blas and preloads.find(self.platform, self.store, blas) or "",
    self.platform.tools.mpirun.version,
    self.platform.cluster:shape(),
    launch.inherited(),
  })
end

--- Makes a BLAS usable, and takes over its trials from the journal. Where no launch passed,
--- or none of several ranks, the user may have mended the cause since, so those are run again.
---@param blas string
function Trials:admit(blas)
  if self.setups[blas] then
    return
  end
  self.setups[blas] = self:setup(blas)
  local records = self.store.journal:select({ type = "trial", setup = self.setups[blas] })
  if #tables.field(tables.field(records, "details"), "overhead") > 0 then
    local has_spanned = tables.find(records, function(record)
      return record.status == "ok" and Trials.spans(record)
    end)
    records = tables.filter(records, function(record)
      return has_spanned or not Trials.spans(record)
    end)
    for _, record in ipairs(records) do
      self:remember(record)
      self.searched[Space.key(record.config)] = record
    end
    self.store.progress:resume(nil, #records)
  end
end

---@param blas string
---@return boolean
function Trials:has_passed_with(blas)
  return tables.index(tables.field(tables.field(self.passed, "config"), "blas"), blas) ~= nil
end

---@param config Config It has no n.
---@return boolean
function Trials:has_failed(config)
  self:admit(config.blas)
  return self.failed[Space.key(config)] ~= nil
end

--- The search's trial of this size, unless the configuration has failed at any.
---@param config Config It has no n.
---@param n integer
---@return Trial?
function Trials:result(config, n)
  return not self:has_failed(config) and self.searched[Space.key(self:test(config, n))] or nil
end

---@param configs Config[] They have no n.
---@param n integer
---@return Config[] tests They have n.
function Trials:untried(configs, n)
  return tables.map(configs, function(config)
    return not (self:has_failed(config) or self:result(config, n)) and self:test(config, n) or nil
  end)
end

--- On GPUs a launch has one grid, since rocHPL also takes it on the command line.
---@param tests Config[]
---@return Batch[]
function Trials:pack(tests)
  return batches.pack(tests, self.request.gpus ~= nil)
end

--- The expected time of Trials:search.
---@param configs Config[]
---@param n integer
---@return number
function Trials:seconds(configs, n)
  local seconds = 0
  for _, batch in ipairs(self:pack(self:untried(configs, n))) do
    seconds = seconds + batches.seconds(self.passed, batch.tests)
  end
  return seconds
end

---@param tests Config[]
---@return number
function Trials:timeout(tests)
  if #self.passed > 0 then
    local expected = batches.seconds(self.passed, tests)
    return assert(self.session.runner:timeout(HUNG_FACTOR * expected + HUNG_SECONDS))
  end
  local left = self.session.last_chance - host.now()
  local first = #self.platform.cluster.nodes > 1 and FIRST_ACROSS_NODES or FIRST_ON_ONE_NODE
  return math.min(math.max(first.share * left, first.least), first.most)
end

---@param batch Batch
---@param deadline number
---@return Trial[]
function Trials:launch(batch, deadline)
  local keep_in = self.store.folder.path .. "/trial-files"
  local results = runner.run(self.session, self.binary, batch, {
    timeout = self:timeout(batch.tests),
    deadline = deadline,
    traced = not self:has_passed_with(batch.tests[1].blas),
    keep_in = keep_in,
  })
  if tables.field(results, "files")[1] and self.store:is_news(keep_in) then
    self.store:note("the files that %s writes in trials are kept in %s", self.binary.path, keep_in)
  end
  return results
end

--- Launches tests of the search, and journals them.
---@param batch Batch
---@param deadline number
---@return Status[]
function Trials:try(batch, deadline)
  local setup = self.setups[batch.tests[1].blas]
  local problem = tables.merge(SOLVES, { setup = setup, series = self:setup() })
  return tables.map(self:launch(batch, deadline), function(result)
    if trial.record(self.session, problem, "search", result).status ~= "cut" then
      self:remember(result)
      self.searched[Space.key(result.config)], self.allowed = result, self.allowed - 1
    end
    external_binary.refuse_lone_ranks(self.platform, self.binary, result)
    return result.status
  end)
end

--- Runs those that have no trial of this size yet, several to a launch.
---@param configs Config[] They have no n.
---@param n integer
---@param limits {finish: number, deadline: number} No launch starts that is likely to end later.
function Trials:search(configs, n, limits)
  while self.allowed > 0 and not host.interrupted() do
    local batch = self:pack(tables.first(self:untried(configs, n), self.allowed))[1]
    if not batch or host.now() + batches.seconds(self.passed, batch.tests) > limits.finish then
      return
    end
    local statuses = self:try(batch, limits.deadline)
    if tables.index(statuses, "cut") then
      return
    elseif #statuses == 0 then
      -- The launch failed as a whole, and smaller ones will tell for which test.
      local tests = tables.map(batch.tests, sizes.without_n)
      self:search(tables.first(tests, #tests // 2), n, limits)
      self:search(table.move(tests, #tests // 2 + 1, #tests, 1, {}), n, limits)
      if #self:untried(tests, n) > 0 then
        return
      end
    end
  end
end

--- Fresh runs of one test a launch, for a race.
---@return Problem
function Trials:race_problem()
  return tables.merge(SOLVES, {
    setup = self.store:setup(self.setups),
    measure = function(test, deadline)
      local result = self:launch(batches.pack({ test })[1], deadline)[1]
      self:remember(result)
      external_binary.refuse_lone_ranks(self.platform, self.binary, result)
      return result
    end,
  })
end

return Trials
