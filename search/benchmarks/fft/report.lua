-- FFT's part of a report.

---@type BenchmarkReport
return {
  compared = { { name = "FFT", order = 40, metrics = { "double", "float" } } },
  hpcc = { sizes = { n = "FFT_N" } },
  roofline = {
    order = 20,
    fields = { metric = "double", mode = "node" },
    rule = "FFT does 5 log2 n flops for 32 bytes",
    intensity = function(row)
      return 5 * math.log(row.shape[1], 2) / 32
    end,
  },
}
