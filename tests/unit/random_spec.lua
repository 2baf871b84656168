local Random = require("support.random")

describe("the seeded generator", function()
  it("gives SplitMix64's known sequence", function()
    local random = Random.new(0)
    assert.same({ 0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4 }, { random:bits(), random:bits() })
  end)

  it("shuffles into every order equally often", function()
    local random, counts, orders = Random.new(1), {}, 0
    for _ = 1, 6000 do
      local order = table.concat(random:shuffled({ "a", "b", "c" }))
      counts[order] = (counts[order] or 0) + 1
    end
    for _, count in pairs(counts) do
      assert.near(1000, count, 100)
      orders = orders + 1
    end
    assert.equal(6, orders)
  end)

  it("draws normal deviates", function()
    local random, sum, squares = Random.new(2), 0, 0
    for _ = 1, 10000 do
      local deviate = random:normal()
      sum, squares = sum + deviate, squares + deviate ^ 2
    end
    assert.near(0, sum / 10000, 0.04)
    assert.near(1, squares / 10000, 0.05)
  end)
end)
