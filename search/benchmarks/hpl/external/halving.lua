-- Successive halving: many candidates at a small size, the better ones again at a larger one.
local Space = require("search.engine.space")
local host = require("host")
local tables = require("support.tables")

local halving = {}

local KEPT_SHARE, MOST_ROUNDS = 1 / 3, 3

-- A challenger must be this much faster, or noise would keep changing options that do not matter.
local MARGIN = 1.01

-- Sizes come from a fixed ladder, so that stages and later tunes meet trials that they can reuse.
local STEP, USUAL_UNIT = 2 ^ (1 / 4), 50

---@param smallest integer
---@param largest integer
---@param unit? integer All but the largest are multiples of this.
---@return integer[]
function halving.ladder(smallest, largest, unit)
  unit = unit or USUAL_UNIT
  local ladder, n = {}, smallest
  while n * math.sqrt(STEP) < largest do
    table.insert(ladder, math.floor(n / unit + 0.5) * unit)
    n = n * STEP
  end
  return tables.distinct(tables.join(ladder, { largest }))
end

---@param ladder integer[]
---@param fits fun(n: integer): boolean
---@return integer? n The largest that fits.
function halving.largest(ladder, fits)
  for index = #ladder, 1, -1 do
    if fits(ladder[index]) then
      return ladder[index]
    end
  end
  return nil
end

---@class Round
---@field n integer
---@field ranking Config[] Those that passed, the fastest first.
---@field rates table<Config, number>

--- A candidate whose change the binary ignored is left out.
---@param trials Trials
---@param candidates Config[]
---@param incumbent Config
---@param n integer
---@return Round
local function judged(trials, candidates, incumbent, n)
  local rates = {}
  local sound = tables.filter(candidates, function(config)
    local result = trials:result(config, n)
    local lost = tables.filter(result and result.details.ignored or {}, function(name)
      return config[name] ~= incumbent[name]
    end)
    rates[config] = result and #lost == 0 and result.value or nil
    return rates[config]
  end)
  local ranking = tables.ranked(sound, function(config)
    return rates[config] * (config == incumbent and MARGIN or 1)
  end)
  return { n = n, ranking = ranking, rates = rates }
end

--- As many of the first candidates as the time allows.
---@param trials Trials
---@param candidates Config[]
---@param n integer
---@param seconds number
---@return Config[]
local function affordable(trials, candidates, n, seconds)
  local chosen = tables.join(candidates)
  while #chosen > 0 and trials:seconds(chosen, n) > seconds do
    table.remove(chosen)
  end
  return chosen
end

--- The incumbent is in every round, so that a challenger is always compared with it.
---@param tune ExternalTune
---@param incumbent Config
---@param challengers Config[] Likeliest first.
---@param ladder integer[]
---@param finish number
---@return Round[] rounds The last comes first. There are none if nothing could be compared.
function halving.run(tune, incumbent, challengers, ladder, finish)
  local trials, rounds = tune.trials, {}
  local limits = { finish = tune.search_finish, deadline = tune.search_deadline }
  local candidates = tables.distinct(tables.join({ incumbent }, challengers), Space.key)
  while #candidates > 1 and #ladder > 0 and #rounds < MOST_ROUNDS do
    local seconds = math.max(finish - host.now(), 0)
    local left = math.min(math.ceil(math.log(#candidates - 0.5, 3)), MOST_ROUNDS - #rounds)
    local n = halving.largest(ladder, function(size)
      return trials:seconds(candidates, size) <= seconds / left
    end) or ladder[1]
    candidates = affordable(trials, candidates, n, seconds)
    trials:search(#candidates > 1 and candidates or {}, n, limits)
    local round = judged(trials, candidates, incumbent, n)
    local ranking = round.ranking
    local is_compared = trials:has_failed(incumbent) or #ranking > 1 and round.rates[incumbent]
    if #ranking == 0 or not is_compared then
      break
    end
    table.insert(rounds, 1, round)
    local kept = tables.first(ranking, math.ceil(KEPT_SHARE * #ranking))
    candidates = #kept > 1 and tables.distinct(tables.join({ incumbent }, kept)) or {}
    ladder = tables.filter(ladder, function(size)
      return size > n
    end)
  end
  return rounds
end

return halving
