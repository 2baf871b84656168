-- The search and the race on made-up problems, with a clock that only trials advance.
local Random = require("support.random")
local Space = require("search.engine.space")
local detect = require("search.machine.detect")
local explore = require("search.engine.explore")
local kernel_benchmark = require("search.engine.kernel_benchmark")
local kernel_problem = require("search.engine.kernel_problem")
local new_session = require("tests.support.sessions")
local optimize = require("search.engine.optimize")
local pacing = require("search.engine.pacing")
local race = require("search.engine.race")
local tables = require("support.tables")

local clock, is_interrupted, session, order

local function grid(width, height)
  local parameters = { { "x", tables.range(1, width) }, { "y", tables.range(1, height) } }
  return Space.new({ name = "grid", parameters = parameters }, nil, {})
end

--- Each trial takes a second. `answer(config, nth run of it)` gives a figure or a status.
local function problem_of(space, answer)
  local runs = {}
  local problem = { benchmark = "b", metric = "m", mode = "node", setup = "s", space = space }
  problem.guesses = { { x = 1, y = 1 } }
  function problem.measure(config, deadline)
    if clock + 1 > deadline then
      clock = math.max(clock, deadline)
      return { status = "cut" }
    end
    local key = Space.key(config)
    clock, runs[key], order[#order + 1] = clock + 1, (runs[key] or 0) + 1, config.x
    local value = answer(config, runs[key])
    return type(value) == "number" and { status = "ok", value = value }
      or { status = value, log = "it failed" }
  end
  return problem
end

local function hill(c)
  return 200 - (c.x - 7) ^ 2 - (c.y - 4) ^ 2
end

local function within(seconds)
  return { finish = clock + seconds, last_chance = clock + 1.1 * seconds }
end

local function race_of(figures, rounds)
  local problem = problem_of(grid(#figures, 1), function(c, run)
    return figures[c.x][run]
  end)
  local finalists = tables.map(tables.range(1, #figures), function(x)
    return { config = { x = x, y = 1 }, seconds = 1 }
  end)
  return race.run(session, problem, finalists, tables.merge(within(99), { rounds = rounds }))
end

before_each(function()
  clock, is_interrupted, order = 0, false, {}
  local own = {
    now = function()
      return clock
    end,
    interrupted = function()
      return is_interrupted
    end,
  }
  session = new_session({ args = { pacing = tables.merge(pacing, { clock = own }) } })
end)

describe("the search", function()
  it("climbs to the top of a hill in a fraction of the space", function()
    local passed, all = explore(session, problem_of(grid(20, 20), hill), within(80))
    assert.same({ x = 7, y = 4 }, passed[1].config)
    assert.is_true(#all <= 80)
  end)

  it("goes on past failures, and journals each with its log", function()
    local statuses = { "compile", "crash", "timeout", "wrong", "memory", 5 }
    local problem = problem_of(grid(6, 1), function(c)
      return statuses[c.x]
    end)
    assert.same({ 5 }, tables.field(explore(session, problem, within(20)), "value"))
    assert.equal(5, #session.store.journal:select({ type = "trial", log = "it failed" }))
  end)

  it("resumes without repeating a trial, but only under the same conditions", function()
    local problem = problem_of(grid(3, 3), hill)
    session.request.evaluations = 5
    explore(session, problem, within(99))
    assert.equal(5, #session.store.journal:select({ type = "trial", phase = "search" }))
    assert.equal(9, #explore(session, problem, within(99)))
    assert.equal(9, #session.store.journal:select({ type = "trial", phase = "search" }))
    assert.equal(5, #explore(session, tables.merge(problem, { setup = "other" }), within(99)))
  end)

  it("does not hold an interrupt against the variant that it killed", function()
    local problem = problem_of(grid(3, 3), function()
      is_interrupted = true
      return "crash"
    end)
    explore(session, problem, within(9))
    assert.same({ { 1 }, {} }, { order, session.store.journal:select({ type = "trial" }) })
  end)
end)

describe("the search under noise", function()
  local function in_order(space, answer)
    session.request.strategy = "exhaustive"
    return problem_of(space, answer)
  end

  it("repeats a trial only while it leads, and remembers that when it resumes", function()
    local figures = { { 10 }, { 5 }, { 30, 8, 9 }, { 11, 4 }, { 12, 12, 12 } }
    local problem = in_order(grid(5, 1), function(c, run)
      return figures[c.x][run]
    end)
    for _ = 1, 2 do
      local passed = explore(session, problem, within(99))
      assert.same({ 1, 2, 3, 3, 3, 4, 4, 5, 5, 5 }, order)
      assert.same({ 5, 1, 3, 4, 2 }, tables.field(tables.field(passed, "config"), "x"))
    end
  end)

  it("ranks a time by the least", function()
    local problem = in_order(grid(6, 1), function(c)
      return 1 + (c.x - 4) ^ 2
    end)
    local found = optimize.run(session, tables.merge(problem, { better = "lower" }), within(99))
    assert.same({ 4, 1 }, { found.standings[1].config.x, found.standings[1].value })
    assert.is_true(found.exhausted)
  end)

  it("sees by its reference that the machine has slowed", function()
    for pace, change in pairs({ [1] = 0, [0.75] = 0.25 }) do
      local start = clock
      local problem = in_order(grid(40, 1), function(c)
        return (100 - c.x) * (clock > start + 20 and pace or 1)
      end)
      local found =
        optimize.run(session, tables.merge(problem, { setup = "s" .. pace }), within(200))
      assert.near(change, found.drift.change, 1e-9)
    end
  end)

  it("leaves time to others once it has settled, and takes some while it gains", function()
    local function ends_at(name, answer, others_wait)
      local start, limits = clock, { finish = clock + 200, last_chance = clock + 400 }
      local problem = tables.merge(in_order(grid(900, 1), answer), { setup = name })
      optimize.run(session, problem, limits, others_wait)
      return clock - start
    end
    local function flat(c)
      return 1000 - c.x
    end
    local function rising(c)
      return c.x
    end
    assert.is_true(ends_at("settled", flat, true) <= 120)
    assert.is_true(ends_at("gaining", rising, true) > 210)
    local alone = ends_at("alone", flat)
    assert.is_true(alone > 130 and alone <= 200)
  end)
end)

describe("the race", function()
  it("interleaves its finalists, and reports medians with their spread", function()
    local standings = race_of({ { 10, 30, 11 }, { 12, 13, 14 } }, 3)
    assert.same({ 1, 2, 2, 1, 1, 2 }, order)
    assert.same({ 13, 11 }, tables.field(standings, "value"))
    assert.same({ { 12, 14 }, { 10, 30 } }, tables.field(standings, "spread"))
  end)

  it("calls overlapping runs a tie, and stops timing a clear loser", function()
    local standings = race_of({ { 10, 12, 11, 11 }, { 9, 10.5, 9, 9 }, { 5, 5, 5 } }, 4)
    assert.same({ true, false }, { standings[2].tied, standings[3].tied })
    assert.same({ 4, 3 }, { #standings[2].runs, #standings[3].runs })
  end)

  it("keeps a clear loser behind, though the machine slows after it has left", function()
    local standings = race_of({ { 90, 90, 90 }, { 100, 100, 100, 70, 70, 70, 70 } }, 7)
    assert.same({ 70, 90 }, tables.field(standings, "value"))
  end)

  it("puts out a finalist that fails once, however fast", function()
    local standings = race_of({ { 99, 99, "wrong" }, { 1, 1, 1 } }, 3)
    assert.same({ { x = 2, y = 1 } }, tables.field(standings, "config"))
  end)
end)

describe("search and race together", function()
  it("never report a lucky sample", function()
    local problem = problem_of(grid(4, 1), function(c, run)
      return c.x == 2 and run == 1 and 1000 or 10 + c.x
    end)
    local winner = optimize.run(session, problem, within(60)).standings[1]
    assert.same({ 4, 14, { 14, 14 } }, { winner.config.x, winner.value, winner.spread })
  end)

  it("report no more than the true figure of variants that are all alike", function()
    local random, sum, tunes = Random.new(1), 0, 60
    for tune = 1, tunes do
      local problem = problem_of(grid(8, 1), function()
        return 80 + 40 * random:uniform()
      end)
      problem.setup, problem.guesses = "alike " .. tune, {}
      local found =
        optimize.run(session, problem, within(900), false, kernel_benchmark.unbiased_winner)
      sum = sum + found.standings[1].final.value
    end
    assert.near(100, sum / tunes, 2.5) -- the best of the race's medians is about 107
  end)

  it("try again when all has failed before, since the cause may be gone", function()
    for failing_run = 1, 2 do -- in the search, or after it
      local problem = problem_of(grid(2, 1), function(c, run)
        return run == failing_run and "crash" or c.x
      end)
      problem.setup = "run " .. failing_run
      assert.same({}, optimize.run(session, problem, within(60)).standings)
      for _ = 1, 2 do
        local standings = optimize.run(session, problem, within(60)).standings
        assert.same({ 2, 1 }, tables.field(standings, "value"))
      end
    end
  end)

  it("turn to slower variants when every finalist fails, and remember it", function()
    local problem = problem_of(grid(8, 1), function(c, run)
      return c.x > 2 and run == 2 and "crash" or c.x
    end)
    for _ = 1, 2 do
      local found = optimize.run(session, problem, within(60))
      assert.same({ 2, 2 }, { found.standings[1].config.x, found.passed[1].config.x })
    end
  end)

  it("take overtime for three fresh runs, but never pass the last chance", function()
    local found =
      optimize.run(session, problem_of(grid(9, 9), hill), { finish = 10, last_chance = 99 })
    assert.equal(3, #found.standings[1].runs)
    for seconds = 1, 30 do
      local limits = within(seconds)
      local problem = tables.merge(problem_of(grid(9, 9), hill), { setup = tostring(seconds) })
      local winner = optimize.run(session, problem, limits).standings[1]
      assert.is_true(clock <= limits.last_chance)
      assert.equal(seconds == 1, winner.provisional == true)
    end
  end)

  it("give what one part leaves unused to the later ones", function()
    local finishes = {}
    local parts = { { share = 2 }, { share = 1 }, { share = 1 } }
    for _, finish in optimize.schedule(parts, 100, session.clock) do
      finishes[#finishes + 1], clock = finish, clock + 10
    end
    assert.same({ 50, 55, 100 }, finishes)
  end)
end)

describe("the holder of first place", function()
  local function winner(holder_rates, challenger_rates)
    local entrants = {}
    for name, rates in pairs({ holder = holder_rates, challenger = challenger_rates }) do
      local runs = tables.map(rates, function(rate)
        return { value = rate }
      end)
      table.insert(entrants, { config = { name = name }, runs = runs })
    end
    local standings = race.standings(entrants)
    local holder = standings[standings[1].config.name == "holder" and 1 or 2]
    return race.defended(standings, holder)[1].config.name
  end

  it("keeps it against a higher median that is luck", function()
    assert.equal("holder", winner({ 80, 72, 85, 79, 78 }, { 83, 84, 71, 82, 70 }))
  end)

  it("loses it to a small gain that holds in every round, however the machine drifts", function()
    assert.equal("challenger", winner({ 80, 70, 90, 75, 85 }, { 81, 71, 91, 76, 86 }))
  end)
end)

describe("a command's device", function()
  it("keeps the ranks of its OpenCL benchmarks on one node, and no others", function()
    local machine = detect({ synthetic = "pack:1 core:2 pu:1" })
    local cluster = { nodes = { { machine = machine }, { machine = machine } } }
    local platform, goal = { machine = machine, cluster = cluster, device = {} }, { mode = "mpi" }
    assert.equal(
      1,
      kernel_problem.target({ backend = require("search.backends.opencl") }, platform, goal).nodes
    )
    assert.equal(
      2,
      kernel_problem.target({ backend = require("search.backends.c") }, platform, goal).nodes
    )
  end)
end)
