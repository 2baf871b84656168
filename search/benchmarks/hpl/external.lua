-- Tunes a user's own xhpl or hpcc from outside: through HPL.dat, the layout and the BLAS.
local Space = require("search.engine.space")
local Trials = require("search.benchmarks.hpl.external.trials")
local batches = require("search.benchmarks.hpl.external.batches")
local binary = require("search.benchmarks.hpl.external.binary")
local deployment = require("search.benchmarks.hpl.deployment")
local external_space = require("search.benchmarks.hpl.external.space")
local final = require("search.benchmarks.hpl.external.final")
local halving = require("search.benchmarks.hpl.external.halving")
local host = require("host")
local preloads = require("search.benchmarks.hpl.external.preloads")
local sizes = require("search.benchmarks.hpl.sizes")
local stages = require("search.benchmarks.hpl.external.stages")
local tables = require("support.tables")
local update = require("search.benchmarks.hpl.update")

---@class ExternalTune: Context
---@field store Store
---@field session Session For launches and races.
---@field space Space
---@field trials Trials
---@field emitted_n integer
---@field ladder integer[] The sizes of trials.
---@field best Config The best so far. Like the others here, it has no n.
---@field former Config[] Those that were the best before it, the latest first.
---@field runner_up? Config One that came close to the best.
---@field baseline? Config
---@field can_preload? boolean The binary takes dgemm from a shared library.
---@field has_library? boolean The tuned library is in the folder.
---@field second_blas? string
---@field finish number
---@field search_finish number No trial of the search starts that is likely to end later.
---@field search_deadline number

local RACE_SHARE = 0.35 -- Share of the budget that goes to the final race.
local SMALLEST_N_PER_CORE = 500 -- The smallest N is this times the square root of the cores.
-- Trials on GPUs are multiples of the usual NBs, so that those are compared at one N.
local GPU_UNIT, SMALLEST_N_PER_GPU = 6144, 12288
local SOLVE_SECONDS = 0.04 -- Shorter solves are not compared.
local CLOSE = 0.93 -- A runner-up with this share of the best rate gets a place in the race.
local MOST_STARTS = 4 -- So many settings are tried before a binary counts as broken.
local BASELINE_SHARE = 0.15 -- Share of the search that goes to choosing among the tests of --from.

---@param context Context
---@param emitted_n integer
---@return integer[]
local function ladder_of(context, emitted_n)
  local request, nodes = context.request, #context.platform.cluster.nodes
  if not request.gpus then
    local smallest =
      math.floor(SMALLEST_N_PER_CORE * math.sqrt(nodes * context.platform.machine.cores))
    return halving.ladder(smallest, request.hpl_n or emitted_n)
  end
  local smallest = math.floor(SMALLEST_N_PER_GPU * math.sqrt(nodes * request.gpus.count))
  local largest = emitted_n < GPU_UNIT and emitted_n or emitted_n // GPU_UNIT * GPU_UNIT
  return halving.ladder(smallest, request.hpl_n or largest, GPU_UNIT)
end

---@param session Session
---@param finish number
---@return ExternalTune
local function begin(session, finish)
  local request, space = session.request, external_space.new(session)
  local best = space:nearest(external_space.untuned(session)[1]) or {}
  local emitted_n = sizes.emitted(session, best)
  return {
    request = request,
    platform = session.platform,
    store = session.store,
    session = session,
    space = space,
    trials = Trials.new(session, binary.find(request.hpl)),
    emitted_n = emitted_n,
    ladder = ladder_of(session, emitted_n),
    best = best,
    former = {},
    finish = finish,
    search_finish = 0,
    search_deadline = 0,
  }
end

---@param tune ExternalTune
---@param changes Config[]
---@return Config[] configs The best so far with each change, as far as the pins allow.
local function changed(tune, changes)
  local configs = tables.map(changes, function(change)
    return tune.space:nearest(tables.merge(tune.best, change))
  end)
  return tables.distinct(configs, Space.key)
end

---@param tune ExternalTune
---@param configs Config[]
---@return Config?
local function first_to_pass(tune, configs)
  local trials, n, attempts = tune.trials, tune.ladder[1], 0
  for _, config in ipairs(configs) do
    local batch = batches.pack(trials:untried({ config }, n))[1]
    if batch and attempts < MOST_STARTS then
      trials:try(batch, tune.session.last_chance)
      attempts = attempts + 1
    end
    if trials:result(config, n) then
      return config
    end
  end
  return nil
end

--- The untuned settings come first. In case they fail, the others differ in likely causes.
---@param tune ExternalTune
---@return Config[]
local function starts(tune)
  local blocks = tables.map(tune.space.values.nb, function(nb)
    return nb ~= tune.best.nb and { nb = nb } or nil
  end)
  local libraries = tables.map(tune.space.values.blas, function(blas)
    return not preloads.is_tuned(blas) and blas ~= tune.best.blas and { blas = blas } or nil
  end)
  local others = tables.join(
    tables.first(blocks, 1),
    { tune.request.starts.hpl },
    deployment.squarest(tune),
    tables.first(libraries, 1),
    blocks
  )
  return changed(tune, tables.join({ {} }, others))
end

---@param tune ExternalTune
local function make_library(tune)
  if tune.has_library == nil and not host.interrupted() then
    local stores = tables.field(tune.session:kinds(), "store")
    tune.has_library = update.tune(tune.session, tune.finish)
      and #tables.map(stores, preloads.tuned_library) == #stores
  end
end

---@param tune ExternalTune
local function prepare_preloads(tune)
  tune.can_preload = #tables.field(tables.field(tune.trials.passed, "details"), "dgemm") > 0
  if not tune.can_preload then
    local format = "%s takes dgemm from no shared library, so no other BLAS can be tried"
    tune.store:note(format, tune.trials.binary.path)
  elseif #tables.filter(tune.space.values.blas, preloads.is_tuned) > 0 then
    make_library(tune)
  end
end

--- Whether a stage has anything to try beside the best so far.
---@param tune ExternalTune
---@param stage Stage
---@return boolean
local function has_choice(tune, stage)
  return #changed(tune, tables.join({ {} }, stage.changes(tune))) > 1
end

--- The part of the time that is left which a stage gets. Those with nothing to try need none.
---@param tune ExternalTune
---@param position integer
---@return number
local function share_of(tune, position)
  local total = stages[position].share
  for later = position + 1, #stages do
    total = total + (has_choice(tune, stages[later]) and stages[later].share or 0)
  end
  return stages[position].share / total
end

--- The sizes whose solves last long enough to be compared.
---@param tune ExternalTune
---@param seconds? number
---@return integer[]
local function telling_sizes(tune, seconds)
  local rate, largest = assert(tune.trials.passed[1].value), tune.ladder[#tune.ladder]
  return tables.filter(tune.ladder, function(n)
    return n == largest or sizes.seconds(n, rate) >= (seconds or SOLVE_SECONDS)
  end)
end

---@param tune ExternalTune
---@param round Round The last of a stage.
local function adopt(tune, round)
  local first, second = round.ranking[1], round.ranking[2]
  if first ~= tune.best then
    table.insert(tune.former, 1, tune.best)
    tune.best, tune.runner_up = first, nil
  end
  if second and round.rates[second] > CLOSE * round.rates[first] then
    tune.runner_up = second
  end
end

---@param tune ExternalTune
---@param position integer
---@return boolean is_starved It had candidates, and no time for any.
local function run_stage(tune, position)
  local stage, now = stages[position], host.now()
  local candidates = changed(tune, stage.changes(tune))
  local ladder = telling_sizes(tune, stage.solve_seconds)
  local had_choice = has_choice(tune, stage)
  if #candidates == 0 or tune.trials.allowed <= 0 or host.interrupted() then
    return false
  elseif now > tune.search_finish then
    return had_choice
  end
  tune.store.progress:stage("hpl search: " .. stage.name)
  -- A short budget goes to the first stages, so that they at least get enough.
  local few = tables.first(tables.distinct(tables.join({ tune.best }, candidates), Space.key), 3)
  local share = share_of(tune, position) * (tune.search_finish - now)
  local seconds = math.max(share, 1.1 * tune.trials:seconds(few, ladder[1]))
  local finish = math.min(now + seconds, tune.search_finish)
  local rounds = halving.run(tune, tune.best, candidates, ladder, finish)
  if rounds[1] then
    adopt(tune, rounds[1])
  end
  if stage.review then
    stage.review(tune, rounds)
  end
  return had_choice
    and not (rounds[1] and rounds[1].ranking[2])
    and #tune.trials:untried(candidates, ladder[1]) > 0
end

--- The fastest of the user's own tests is the one to beat.
---@param tune ExternalTune
---@param untuned Config[]
local function choose_baseline(tune, untuned)
  local finish = host.now() + BASELINE_SHARE * (tune.search_finish - host.now())
  local round = tune.baseline
    and halving.run(tune, tune.baseline, untuned, telling_sizes(tune), finish)[1]
  tune.baseline = round and round.ranking[1] or tune.baseline
end

---@param session Session
---@param finish number
---@return Launch? launch What run-hpl.sh was written from, unless the folder keeps an earlier one.
return function(session, finish)
  local tune, untuned = begin(session, finish), external_space.untuned(session)
  session.store.progress:stage("hpl untuned run")
  tune.baseline = first_to_pass(tune, untuned)
  if preloads.is_tuned(tune.best.blas) then
    make_library(tune)
  end
  tune.best = first_to_pass(tune, starts(tune))
    or tune.baseline and final.may_win(tune, tune.baseline) and tune.baseline
    or final.give_up(tune)
  if not session.request.gpus then
    prepare_preloads(tune)
  end

  local race_seconds = RACE_SHARE * math.max(finish - host.now(), 0)
  tune.search_finish, tune.search_deadline = finish - race_seconds, finish - race_seconds / 2
  choose_baseline(tune, untuned)
  local starved = tables.map(tables.range(1, #stages), function(position)
    return run_stage(tune, position) and stages[position].name or nil
  end)
  if #starved > 0 then
    session.store:note("not searched without a larger --budget: %s", table.concat(starved, "; "))
  end
  if not (host.interrupted() or tune.baseline and not tune.trials:has_failed(tune.baseline)) then
    session.store:note("the untuned run failed, so no gain over it can be given")
  end
  return final.run(tune, finish)
end
