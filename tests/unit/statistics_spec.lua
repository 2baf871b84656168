local statistics = require("support.statistics")

describe("the harmonic mean", function()
  it("is the rate of equal work at each rate", function()
    assert.near(48, statistics.harmonic_mean({ 40, 60 }), 1e-12)
    assert.near(12 / 7, statistics.harmonic_mean({ 4, 1, 2 }), 1e-12)
  end)

  it("gives equal rates back exactly, so that the journal and the row hold one figure", function()
    math.randomseed(1)
    for _ = 1, 1000 do
      local rate = 100 * (1 - math.random())
      assert.equal(rate, statistics.harmonic_mean({ rate }))
      assert.equal(rate, statistics.harmonic_mean({ rate, rate, rate }))
    end
  end)
end)
