local Cluster = require("search.machine.cluster.cluster")
local Space = require("search.engine.space")
local deployment = require("search.benchmarks.hpl.deployment")
local detect = require("search.machine.detect")
local hpl_space = require("search.benchmarks.hpl.space")
local layouts = require("search.machine.layouts")
local new_session = require("tests.support.sessions")
local sizes = require("search.benchmarks.hpl.sizes")
local tables = require("support.tables")

--- Two packages of two L3s of six cores.
local function machine()
  local cores = tables.map(tables.range(0, 23), function(cpu)
    local package = cpu // 12
    return { cpu = cpu, l3 = cpu // 6, package = package, numa = package, memory_node = package }
  end)
  return { layouts = layouts.build(cores) }
end

describe("HPL's space", function()
  local space = hpl_space.new(machine(), {}, {})

  it("starts from the squarest flat grid of each distinct layout, L3 first", function()
    local shapes = tables.map(hpl_space.guesses(machine(), {}), function(guess)
      return ("%s %dx%d"):format(guess.layout, guess.p, guess.q)
    end)
    assert.same({ "l3 2x2", "core 4x6", "numa 1x2", "node 1x1" }, shapes)
  end)

  it("keeps the grid in step with the layout", function()
    local config = space:nearest({ layout = "core", p = 4, q = 6 }, { p = 3 })
    assert.same({ "core", 3, 8 }, { config.layout, config.p, config.q })
  end)

  it("searches an option only on grids where it has an effect", function()
    local function matters(grid, change)
      local config = space:nearest({}, grid)
      return Space.key(space:nearest(config, tables.merge(grid, change))) ~= Space.key(config)
    end
    local row, column, square = { p = 1, q = 4 }, { p = 4, q = 1 }, { p = 2, q = 2 }
    for change, expected in pairs({
      [{ bcast = 4 }] = { true, false, true },
      [{ depth = 0 }] = { true, false, true },
      [{ swap = 0 }] = { false, true, true },
      [{ pmap = 1 }] = { false, false, true },
      [{ pfact = 0 }] = { true, true, true },
    }) do
      assert.same(
        expected,
        { matters(row, change), matters(column, change), matters(square, change) }
      )
    end
  end)

  it("shares the cores among the ranks of a user's own grid", function()
    local ranks = hpl_space.ranks(machine(), { layout = "even", p = 1, q = 5 })
    assert.equal(5, #ranks)
    assert.same({ 19, 20, 21, 22 }, ranks[5].cpus)
  end)
end)

describe("HPL's space across nodes", function()
  it("has grids of all nodes' ranks, and no more ranks than the smallest has cores", function()
    local span = { nodes = 10000, most_ranks = 8, layout = "numa" }
    local space = hpl_space.new(machine(), {}, {}, span)
    local shapes = tables.map(hpl_space.guesses(machine(), {}, span), function(guess)
      assert.same(guess.p, space:nearest(guess).p)
      return ("%s %dx%d"):format(guess.layout, guess.p, guess.q)
    end)
    assert.same({ "numa 125x160", "l3 200x200", "node 100x100" }, shapes)
    assert.is_nil(space:nearest({}, { layout = "core" }))
  end)

  it("has a very flat grid only where it is pinned", function()
    local span = { nodes = 10000 }
    assert.is_nil(hpl_space.new(machine(), {}, {}, span):nearest({}, { p = 1 }))
    local pins = { p = { "1" }, layout = { "node" } }
    assert.equal(10000, hpl_space.new(machine(), pins, {}, span):nearest({}).q)
  end)
end)

describe("HPL's threads", function()
  --- L3s of three cores and of two, with two hardware threads each.
  local function uneven()
    local node = detect({
      synthetic = "Package:1 [NUMANode] L3Cache:2 Core:3 PU:2(indexes=1*12)",
      reserved = { cpus = { 0 } },
    })
    return new_session({}, { machine = node })
  end

  it("are tried with equal ranks first, and with SMT", function()
    local context = uneven()
    local counts = tables.map(hpl_space.guesses(context.platform.machine, {}), function(guess)
      return ("%s %d"):format(guess.layout, deployment.threads(context, guess))
    end)
    assert.same({ "l3-even 4", "core 5", "l3 5", "numa 5", "l3-even 8" }, counts)
  end)

  it("are shared out equally on a node of another shape", function()
    local other = detect({ synthetic = "Package:1 [NUMANode] L3Cache:1 Core:4 PU:1" })
    local ranks = deployment.ranks(uneven(), other, { layout = "l3", p = 1, q = 2 })
    assert.same({ { 0, 1 }, { 2, 3 } }, tables.field(ranks, "cpus"))
  end)
end)

describe("the emitted N", function()
  it("fits the fullest of many nodes", function()
    local cluster = Cluster.of_this_machine(detect({ synthetic = "Core:1 PU:1" }))
    for node = 2, 64 do
      cluster.nodes[node] = cluster.nodes[1]
    end
    local context = new_session(
      { memory = 200 << 20 },
      { machine = cluster.nodes[1].machine, cluster = cluster }
    )
    local n = sizes.emitted(context, { nb = 512, p = 8, q = 8, depth = 1 })
    local rows = 0
    for row = 0, n - 1 do
      rows = rows + (row // 512 % 8 == 0 and 1 or 0)
    end
    assert.is_true(8 * rows * rows < 200 << 20 and 8 * n * n > 64 * (100 << 20))
  end)

  it("fills the memory, panels included, to within 3%", function()
    math.randomseed(2)
    for _ = 1, 200 do
      local config =
        { nb = math.random(32, 512), p = math.random(4), q = math.random(4), depth = 1 }
      local bytes = 2 ^ (30 + 10 * math.random())
      local n = sizes.filling(bytes, config)
      local need = sizes.memory(sizes.with_n(config, n))
      assert.is_true(8 * n * n < need and need <= bytes and need > 0.97 * bytes)
    end
  end)
end)
