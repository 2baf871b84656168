-- The stages of the search of a user's binary, the most influential first. Each proposes changes
-- to the best so far.
local deployment = require("search.benchmarks.hpl.deployment")
local grids = require("support.grids")
local layouts = require("search.machine.layouts")
local preloads = require("search.benchmarks.hpl.external.preloads")
local tables = require("support.tables")

---@class Stage
---@field name string
---@field share number Its weight when the time is shared out.
---@field solve_seconds? number The least time of a solve, where short ones would mislead.
---@field changes fun(tune: ExternalTune): Config[] The likeliest come first.
---@field review? fun(tune: ExternalTune, rounds: Round[]) Runs once the best is updated.

local MOST_GRIDS = 3

-- Small trials flatter small blocks, which lose at sizes like this.
local LARGE_N, LEAST_LARGE_NB = 10000, 128

--- Every combination of these options' values.
---@param ... string
---@return fun(tune: ExternalTune): Config[]
local function combinations(...)
  local names = { ... }
  return function(tune)
    local changes = { {} }
    for _, name in ipairs(names) do
      changes = tables.flat(changes, function(change)
        return tables.map(tune.space.values[name] or {}, function(value)
          return tables.merge(change, { [name] = value })
        end)
      end)
    end
    return changes
  end
end

--- The winner of the tune that --from names, with its BLAS where that can be used here.
---@param tune ExternalTune
---@return Config[]
local function earlier_winner(tune)
  local start = tune.request.starts.hpl
  if not start then
    return {}
  end
  local is_usable = tune.can_preload
    and tables.index(tune.space.values.blas, start.blas)
    and (tune.has_library or not preloads.is_tuned(start.blas))
  return { tables.merge(start, { blas = is_usable and start.blas or tune.best.blas }) }
end

---@param tune ExternalTune
---@return Config[]
local function libraries(tune)
  return tables.filter(tune.can_preload and combinations("blas")(tune) or {}, function(change)
    local is_pinned = tune.request.pins.hpl.blas
    return not preloads.is_tuned(change.blas) or is_pinned and tune.has_library
  end)
end

--- Remembers the best other library, since that may be the one that has threads.
---@param tune ExternalTune
---@param rounds Round[]
local function keep_second_library(tune, rounds)
  local first_round = rounds[#rounds] or { ranking = {} }
  local best = preloads.find(tune.platform, tune.store, tune.best.blas).files[1]
  tune.second_blas = tables.find(tables.field(first_round.ranking, "blas"), function(name)
    return preloads.find(tune.platform, tune.store, name).files[1] ~= best
  end)
end

---@param tune ExternalTune
---@return Config[]
local function tuned_library(tune)
  local name = preloads.tuned_over(tune.best.blas)
  local is_usable = tune.can_preload
    and tune.has_library
    and tables.index(tune.space.values.blas, name)
  return is_usable and { { blas = name } } or {}
end

---@param tune ExternalTune
---@return Config[]
local function other_layouts(tune)
  local machine, nodes, changes = deployment.machine(tune), #tune.platform.cluster.nodes, {}
  for _, blas in ipairs({ tune.best.blas, tune.second_blas }) do
    for _, layout in ipairs(tune.space.values.layout) do
      local grid = grids.of(nodes * #layouts.find(machine, layout).ranks)[1]
      if layout ~= tune.best.layout then
        table.insert(changes, { blas = blas, layout = layout, p = grid[1], q = grid[2] })
      end
    end
  end
  return changes
end

--- Without threads, a rank of T cores runs at about 1/T of the rate, and with them at about all of
--- it. The line is drawn between, at 1/sqrt(T).
---@param tune ExternalTune
---@param rounds Round[]
local function note_idle_threads(tune, rounds)
  local round, best = rounds[#rounds], tune.best
  local cores = tune.platform.machine.cores * #tune.platform.cluster.nodes
  if not round or best.p * best.q < cores then
    return
  end
  local threaded = tables.filter(round.ranking, function(config)
    return config.blas == best.blas and config.p * config.q < cores
  end)
  local gaining = tables.filter(threaded, function(config)
    return round.rates[config] / round.rates[best] > math.sqrt(config.p * config.q / cores)
  end)
  if #threaded > 0 and #gaining == 0 then
    local format = "%s was far slower with threads at N = %d (BLAS: %s), "
      .. "so it gets one rank per core"
    tune.store:note(format, tune.trials.binary.path, round.n, best.blas)
  end
end

---@param tune ExternalTune
---@return Config[]
local function blocks_and_grids(tune)
  local pins, changes = tune.request.pins.hpl, {}
  local blocks = tables.filter(tune.space.values.nb, function(nb)
    return pins.nb
      or nb <= tune.emitted_n / 2 and (tune.emitted_n < LARGE_N or nb >= LEAST_LARGE_NB)
  end)
  local shapes = tables.filter(grids.of(tune.best.p * tune.best.q), function(grid)
    return tables.index(tune.space.values.p, grid[1]) and tables.index(tune.space.values.q, grid[2])
  end)
  -- The incumbent's values lead each list, so that it shares the others' launch.
  blocks = tables.distinct(tables.join({ tune.best.nb }, tune.space.nearest_first(blocks, 224)))
  for _, nb in ipairs(blocks) do
    table.insert(changes, { nb = nb })
    for _, grid in ipairs(tables.first(shapes, MOST_GRIDS)) do
      table.insert(changes, { nb = nb, p = grid[1], q = grid[2] })
    end
  end
  return changes
end

--- A file holds one value of each of these, so every change costs a launch.
---@param tune ExternalTune
---@return Config[]
local function single_changes(tune)
  local names = { "swap", "pmap", "u", "l1", "equil", "swap_threshold", "align" }
  return tables.flat(names, function(name)
    return combinations(name)(tune)
  end)
end

--- Changes that have no effect on the grid come out as the incumbent, and are not run.
---@type Stage[]
return {
  { name = "the winner of --from", share = 1.5, changes = earlier_winner },
  { name = "BLAS", share = 4, changes = libraries, review = keep_second_library },
  { name = "tuned BLAS", share = 2, changes = tuned_library },
  -- In a very short solve, even one rank without threads can beat one rank per core.
  {
    name = "layout",
    share = 2.5,
    solve_seconds = 0.12,
    changes = other_layouts,
    review = note_idle_threads,
  },
  { name = "network", share = 1.5, changes = combinations("network") },
  { name = "NB and grid", share = 6, changes = blocks_and_grids },
  { name = "broadcast", share = 2.5, changes = combinations("depth", "bcast") },
  { name = "SMT", share = 1, changes = combinations("smt") },
  { name = "transport", share = 1, changes = combinations("transport") },
  { name = "swaps", share = 1.5, changes = single_changes },
  { name = "recursion", share = 1, changes = combinations("rfact", "nbmin") },
  { name = "panel", share = 1, changes = combinations("pfact", "ndiv") },
}
