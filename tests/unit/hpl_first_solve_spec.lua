local Space = require("search.engine.space")
local new_session = require("tests.support.sessions")
local solves = require("search.benchmarks.hpl.builtin.solves")

describe("the first, small solve of a tune", function()
  it("has the settings for the full size, since a short tune emits them", function()
    local session = new_session()
    local tune = { session = session, store = session.store, rate = 50 }
    function tune.solves(_, n)
      return {
        space = Space.new({ parameters = { { "nb", { 96, 240 } } } }, {}, {}),
        guesses = { { nb = n < 10000 and 96 or 240 } },
        measure = function(config)
          error({ n = n, nb = config.nb })
        end,
      }
    end
    local _, solved = pcall(solves.first, tune, 50000)
    assert.equal(240, solved.nb, solved)
    assert.is_true(solved.n < 10000)
  end)
end)
