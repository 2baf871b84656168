local Cluster = require("search.machine.cluster.cluster")
local Session = require("search.engine.session")
local Space = require("search.engine.space")
local problems = require("search.benchmarks.hpl.builtin.problems")
local tune_builtin = require("search.benchmarks.hpl.builtin.tune")

local function nothing() end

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
    local session = setmetatable({
      request = { hpl_n = 50000, seed = 1 },
      cluster = Cluster.of_this_machine({}),
      journal = {
        select = function()
          return {}
        end,
      },
      progress = { stage = nothing, resume = nothing },
      last_chance = math.huge,
      cache = {},
    }, Session)
    local _, solved = pcall(tune_builtin, { session = session, rate = 50 }, 0)
    assert.equal(240, solved.nb, solved)
    assert.is_true(solved.n < 10000)
  end)
end)
