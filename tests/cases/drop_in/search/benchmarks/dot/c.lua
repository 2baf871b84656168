-- The dot product on one core.
local common = require("search.benchmarks.common")

---@type KernelBenchmark
return {
  name = "dot",
  backend = require("search.backends.c"),
  share = 1,
  goals = { { type = "double", mode = "single", share = 1 } },

  parameters = function(target)
    return {
      { "sums", { 1, 4 }, doc = "partial sums" },
      common.isa_parameter(target),
      common.type_parameter(target),
      { "n", { 4096 }, range = { 1, 1 << 20 }, doc = "elements of a vector" },
    }
  end,

  guesses = function()
    return { { sums = 4 } }
  end,

  variant = function(config, target)
    return common.variant("c/dot.c.in", config, target.tools)
  end,

  workload = function(config)
    return {
      program = "dot-c",
      arguments = { n = config.n },
      timed = { { metric = "double" } },
      samples = 3,
      seconds = 5,
    }
  end,
}
