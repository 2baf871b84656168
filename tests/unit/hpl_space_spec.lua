local Space = require("search.engine.space")
local hpl_space = require("search.hpl.space")
local layouts = require("search.machine.layouts")
local sizes = require("search.hpl.sizes")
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
    assert.same({ 16, 17, 18, 19 }, ranks[5].cpus)
  end)
end)

describe("the emitted N", function()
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
