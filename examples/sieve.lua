-- A command: flopsmith tune examples/sieve.lua --budget 30s
return {
  name = "sieve",

  parameters = {
    { "segment", powers(4096, 1 << 22), doc = "numbers that are sieved at a time" },
    { "level", { 2, 3, 1 }, doc = "the compiler's -O level" },
  },

  build = function(c)
    return { "cc", "-O" .. c.level, here("sieve.c"), "-o", "sieve" }
  end,
  command = function(c)
    return { "./sieve", c.segment }
  end,

  figure = "seconds: (%S+)",
  unit = "s",
  better = "lower",
  verify = "primes: 664579\n", -- below ten million
}
