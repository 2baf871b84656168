-- b_eff's part of a report.

---@type BenchmarkReport
return {
  compared = {
    { name = "b_eff", order = 80, metrics = { "b_eff" }, is_plain = true },
    { name = "Latency", order = 90, metrics = { "random_latency", "latency" } },
  },
  finalists_note = function()
    return "Each figure is the harmonic mean of the natural ring's and the random rings', for one "
      .. "rank."
  end,
}
