-- STREAM's test in a screen of nodes. Its first figure is Triad's.
local stream = require("search.benchmarks.stream.c")
local subjects = require("search.engine.subjects")

---@type NodeTest
return {
  name = "triad",
  title = "Triad",
  unit = "GB/s",
  tolerance = 0.1,
  group = subjects.group({ benchmark = stream.name, metric = "double", mode = "node" }),
  program = function(prober)
    return prober:worker(stream)
  end,
}
