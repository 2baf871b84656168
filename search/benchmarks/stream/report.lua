-- STREAM's part of a report.

local TRIAD_INTENSITY = 2 / 24

---@type BenchmarkReport
return {
  compared = { { name = "STREAM", order = 50, metrics = { "triad" } } },
  hpcc = { sizes = { n = "STREAM_VectorSize" } },
  roofline = {
    roof = "slope",
    order = 10,
    name = "Triad",
    fields = { metric = "triad", mode = "node" },
    rule = "Triad does 2 flops for 24 bytes",
    flops_per_unit = TRIAD_INTENSITY,
    intensity = function()
      return TRIAD_INTENSITY
    end,
  },
}
