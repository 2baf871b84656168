-- RandomAccess's part of a report.

---@type BenchmarkReport
return {
  compared = { { name = "RandomAccess", order = 60, metrics = { "updates" }, is_plain = true } },
  hpcc = { sizes = { n = "RandomAccess_N" } },
}
