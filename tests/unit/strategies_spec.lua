local ListedSpace = require("search.engine.listed_space")
local Random = require("support.random")
local Space = require("search.engine.space")
local strategies = require("search.strategies.all")
local tables = require("support.tables")

local function space_of(parameters, constraints, canonical)
  local declaration =
    { name = "test", parameters = parameters, constraints = constraints, canonical = canonical }
  return Space.new(declaration, nil, {})
end

local function cube(width, values, constraints, canonical)
  local parameters = tables.map(tables.range(1, width), function(index)
    return { "p" .. index, values }
  end)
  return space_of(parameters, constraints, canonical)
end

local function sum(config, width)
  local total = 0
  for index = 1, width do
    total = total + config["p" .. index]
  end
  return total
end

--- The proposals in order, and the best merit. `options.first` is claimed as a guess.
local function search(name, space, merit_of, options)
  local strategy = strategies.new(name, space, tables.merge({ seed = 1 }, options))
  local tried, best, batch = {}, 0, { options.first }
  tables.map(batch, strategy.claim)
  while #tried < options.evaluations do
    for _ = #batch + 1, options.batch or 1 do
      batch[#batch + 1] = strategy.propose()
    end
    if #batch == 0 then
      break
    end
    for _, config in ipairs(batch) do
      tried[#tried + 1], best = config, math.max(best, merit_of(config) or 0)
      strategy.observe(config, merit_of(config))
    end
    batch = {}
  end
  return tried, best
end

local function sorted_keys(configs)
  local keys = tables.map(configs, Space.key)
  table.sort(keys)
  return keys
end

--- 1 where parameter i is i + 2, and less with every step away.
local function hill(width)
  return function(config)
    local distance = 0
    for index = 1, width do
      distance = distance + (config["p" .. index] - index - 2) ^ 2
    end
    return 1 / (1 + distance / 10)
  end
end

local function flat()
  return 1
end

local TILES = space_of({
  { "rows", { 8, 2, 4, 12 } },
  { "columns", { 3, 1, 6 } },
  { "order", { "row", "column" } },
  { "kernel", { "own", "first library", "second library" } },
  { "n", { 100 } },
}, {
  fits = function(c)
    return c.rows * c.columns <= 24
  end,
}, function(c)
  return c.kernel == "own" and c or { kernel = c.kernel, n = c.n }
end)

local ALL_TILES = { { kernel = "first library", n = 100 }, { kernel = "second library", n = 100 } }
for rows, widths in pairs({ [2] = { 1, 3, 6 }, [4] = { 1, 3, 6 }, [8] = { 1, 3 }, [12] = { 1 } }) do
  for _, columns in ipairs(widths) do
    for _, order in ipairs({ "row", "column" }) do
      local tile = { rows = rows, columns = columns, order = order, kernel = "own", n = 100 }
      table.insert(ALL_TILES, tile)
    end
  end
end

local function tile_merit(c)
  return c.rows ~= 4 and (c.rows or 5) * (c.columns or 1) or nil
end

for _, name in ipairs(strategies.names) do
  describe("the strategy " .. name, function()
    it("proposes every configuration of a small space once, however it is used", function()
      for _, space in ipairs({ TILES, ListedSpace.new(TILES.names, ALL_TILES) }) do
        for _, merit_of in ipairs({ tile_merit, flat, function() end }) do
          for _, options in ipairs({
            { evaluations = 50 },
            { evaluations = 500, batch = 4 },
            { evaluations = 50, batch = 3, guessed = true, first = ALL_TILES[1] },
            { evaluations = 50, guessed = true, first = ALL_TILES[7] },
          }) do
            assert.same(sorted_keys(ALL_TILES), sorted_keys(search(name, space, merit_of, options)))
          end
        end
      end
    end)

    it("copes with one evaluation, and with one configuration", function()
      assert.equal(1, #search(name, TILES, flat, { evaluations = 1 }))
      assert.same({ { p1 = 7, p2 = 7 } }, (search(name, cube(2, { 7 }), flat, { evaluations = 9 })))
    end)

    it("repeats itself for a seed, whatever math.random does", function()
      local function sequence(seed)
        math.randomseed()
        local options = { evaluations = 30, seed = seed }
        return (search(name, cube(4, tables.range(1, 9)), hill(4), options))
      end
      assert.same(sequence(5), sequence(5))
      if name ~= "exhaustive" then
        assert.are_not.same(sequence(5), sequence(6))
      end
    end)

    it("finds valid points where one in twenty thousand of 10^9 is", function()
      local function ascending(c)
        for index = 2, 9 do
          if c["p" .. index] < c["p" .. index - 1] then
            return false
          end
        end
        return true
      end
      local space = cube(9, tables.range(1, 10), { ascending = ascending })
      local tried = search(name, space, hill(9), { evaluations = 25 })
      assert.equal(25, #tables.filter(tables.distinct(tried, Space.key), ascending))
    end)

    it("sees at once that 10^9 points have only two canonical forms", function()
      local parameters = { { "kernel", { "a", "b" } } }
      for index = 1, 9 do
        table.insert(parameters, { "p" .. index, tables.range(1, 10) })
      end
      local strategy = strategies.new(
        name,
        space_of(parameters, {}, function(c)
          return { kernel = c.kernel }
        end),
        {}
      )
      local both = { strategy.propose(), (strategy.propose()) }
      assert.same({ "kernel=a", "kernel=b" }, sorted_keys(both))
      assert.same({ nil, false }, { strategy.propose() })
    end)

    it("leaves a long history alone", function()
      local space, left = cube(3, tables.range(1, 10)), {}
      local strategy = strategies.new(name, space, { evaluations = 1000 })
      for config in space:each() do
        if sum(config, 3) == 8 then
          table.insert(left, config)
        else
          strategy.claim(config)
          strategy.observe(config, hill(3)(config))
        end
      end
      local proposed = {}
      for config in strategy.propose do
        table.insert(proposed, config)
      end
      assert.equal(21, #left)
      assert.same(sorted_keys(left), sorted_keys(proposed))
    end)
  end)
end

describe("a strategy that learns", function()
  local function mean_best(name, evaluations)
    local total = 0
    for seed = 1, 3 do
      local options = { evaluations = evaluations, seed = seed }
      total = total + select(2, search(name, cube(6, tables.range(1, 10)), hill(6), options))
    end
    return total / 3
  end

  it("gets far higher up a hill than random search", function()
    assert.is_true(mean_best("random", 200) < 0.65)
    for _, name in ipairs({ "local", "annealing", "genetic" }) do
      assert.is_true(mean_best(name, 200) > 0.75, name)
    end
    assert.is_true(mean_best("auto", 60) > 0.75)
  end)
end)

describe("the model", function()
  it("learns where trials fail", function()
    local random, merits = Random.new(3), {}
    local function merit_of(c)
      merits[c] = merits[c] or 1 + random:uniform()
      return c.p1 <= 3 and merits[c] or nil
    end
    local tried = search("model", cube(4, tables.range(1, 10)), merit_of, { evaluations = 80 })
    -- Chance would pass 24.
    assert.is_true(#tables.filter(tried, merit_of) > 48)
  end)

  it("changes a good guess one parameter at a time, and improves on it", function()
    local guess = { p1 = 3, p2 = 4, p3 = 6, p4 = 6, p5 = 7, p6 = 7 }
    local options = { evaluations = 40, batch = 2, guessed = true, first = guess }
    local tried, best = search("auto", cube(6, tables.range(1, 10)), hill(6), options)
    for index = 2, #tried do
      assert.is_truthy(tables.filter(tables.first(tried, index - 1), function(earlier)
        return #tables.filter(tables.keys(guess), function(name)
          return earlier[name] ~= tried[index][name]
        end) == 1
      end)[1])
    end
    assert.is_true(best > hill(6)(guess))
  end)

  it("closes in on a peak among thousands of values", function()
    local function merit_of(c)
      return 1 / (1 + math.abs(c.p1 - 700) + math.abs(c.p2 - 2900))
    end
    local _, best = search("model", cube(2, tables.range(1, 4000)), merit_of, { evaluations = 80 })
    assert.is_true(best > 1 / 60)
  end)

  it("takes more parameters than it has columns for", function()
    local tried = search("model", cube(70, { 0, 1 }), hill(70), { evaluations = 12 })
    assert.equal(12, #tables.distinct(tried, Space.key))
  end)
end)

describe("the strategies", function()
  it("say that they gave up where no further point can be found", function()
    local space = cube(9, tables.range(1, 10), {
      needle = function(c)
        return sum(c, 9) == 9
      end,
    })
    local strategy = strategies.new("random", space, {})
    assert.equal(9, sum(strategy.propose(), 9))
    assert.same({ nil, true }, { strategy.propose() })
  end)

  it("suggest a name for an unknown one", function()
    local _, raised = pcall(strategies.new, "anealing", TILES, {})
    assert.matches('did you mean "annealing"', raised.message)
  end)
end)
