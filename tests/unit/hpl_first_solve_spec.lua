local Space = require("search.engine.space")
local new_session = require("tests.support.sessions")
local problems = require("search.benchmarks.hpl.builtin.problems")
local tune_builtin = require("search.benchmarks.hpl.builtin.search")

describe("the first, small solve of a tune", function()
  it("has the settings for the full size, since a short tune emits them", function()
    local solves = stub(problems, "solves", function(_, n)
      return {
        space = Space.new({ parameters = { { "nb", { 96, 240 } } } }, {}, {}),
        guesses = { { nb = n < 10000 and 96 or 240 } },
        measure = function(config)
          error({ n = n, nb = config.nb })
        end,
      }
    end)
    finally(function()
      solves:revert()
    end)
    local session = new_session({ hpl_n = 50000 })
    local _, solved = pcall(tune_builtin, { session = session, rate = 50 }, 0)
    assert.equal(240, solved.nb, solved)
    assert.is_true(solved.n < 10000)
  end)
end)
