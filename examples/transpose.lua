-- An OpenCL kernel: flopsmith tune examples/transpose.lua --budget 1m
return {
  name = "transpose",
  template = "transpose.cl.in",
  reference = "transpose.c",

  parameters = {
    { "tile", powers(8, 64), doc = "side of the square that a work-group moves" },
    { "rows", powers(1, 8), doc = "rows of the square that one work-item moves" },
    { "padding", { 1, 0 }, doc = "spare elements in a row of local memory" },
  },
  constraints = {
    ["a work-group fits the device"] = function(c, machine)
      return c.tile * c.tile // c.rows <= machine.device.max_group_size
    end,
    ["a square fits local memory"] = function(c, machine)
      return 4 * c.tile * (c.tile + c.padding) <= machine.device.local_memory_bytes
    end,
  },

  n = 2048,
  arguments = function(n)
    return {
      { "n", "int", value = n },
      { "a", "float", length = n * n },
      { "b", "float", length = n * n, access = "out" },
    }
  end,
  tolerance = 0,

  global_size = function(c)
    local tiles = math.ceil(c.n / c.tile)
    return { tiles * c.tile, tiles * c.tile // c.rows }
  end,
  local_size = function(c)
    return { c.tile, c.tile // c.rows }
  end,

  unit = "GB/s",
  work = function(n)
    return 2 * 4 * n * n / 1e9
  end,
}
