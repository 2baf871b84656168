-- A C kernel: flopsmith tune examples/stencil.lua --budget 30s
return {
  name = "stencil",
  template = "stencil.c.in",
  reference = "stencil.c",

  parameters = {
    { "columns", { 1024, 512, 256, 128, 64 }, doc = "width of a strip of the grid" },
    { "rows", range(1, 6), doc = "rows that one pass of the inner loop computes" },
    { "unroll", { 1, 2, 4 }, doc = "copies of the inner loop's body" },
  },
  constraints = {
    ["the inner loop stays small"] = function(c)
      return c.rows * c.unroll <= 12
    end,
  },

  n = 1024,
  arguments = function(n)
    return {
      { "n", "long", value = n },
      { "in", "double", length = n * n },
      { "out", "double", length = n * n, access = "out" },
    }
  end,

  unit = "GFLOP/s",
  work = function(n)
    return 4 * (n - 2) ^ 2 / 1e9
  end,
}
