local figures = require("search.user.figures")
local patterns = require("search.user.patterns")

local function read(output, pattern, unit)
  return figures.captured(output, patterns.each(patterns.compile(pattern), output, 1)(), unit)
end

local WORD, DIGITS = "t (%S+)", "t ([%d.]+)"

describe("a printed figure", function()
  for _, case in ipairs({
    { "t 1:02.50", WORD, "s", 62.5 },
    { "t 1:02:03", WORD, "min", 62.05 },
    { "0.1user 1:58.00elapsed", "(%S+)elapsed", "s", 118 },
    { "t 1m2.500s", WORD, "s", 62.5 },
    { "t 1 h 2 min 3 s", "t (.*)", "s", 3723 },
    { "t 900 ms", DIGITS, "s", 0.9 },
    { "t 900ms", WORD, "s", 0.9 },
    { "t 2 min", WORD, "s", 120 },
    { "t 1.5 Seconds", WORD, "ms", 1500 },
    { "t 250 µs", WORD, "ms", 0.25 },
    { "t 1.5 min: 1.2 max: 1.9", WORD, "s", 1.5 },
    { "t 1.5 min 1.2 max 1.9", WORD, "s", 1.5 },
    { "t 1.5 m = 100", WORD, "s", 1.5 },
    { "t 1.5 steps", WORD, "s", 1.5 },
    { "t 950 MB/s", WORD, "GB/s", 0.95 },
    { "t 8 Gbit/s", WORD, "Mbps", 8000 },
    { "t 1 GiB/s", WORD, "MiB/s", 1024 },
    { "t 1.2 TFLOPS", WORD, "GFLOP/s", 1200 },
    { "t 1.2 Gflops", WORD, "GFLOP/s", 1.2 },
    { "t 12.5k", DIGITS, "requests/s", 12500 },
    { "t 950M", WORD, "GB/s", 0.95 },
    { "t 3 points", WORD, "Points", 3 },
    { "t 1,234.5", WORD, "s", 1234.5 },
    { "t 1,234,567", WORD, "s", 1234567 },
    { "t 1.5D+01", WORD, "s", 15 },
    { "t 1.5,2.5", DIGITS, "s", 1.5 },
    { "7,15,x", "^%d+,(%d+),", "s", 15 },
    { "rank0:12.5", "rank0:(%S+)", "s", 12.5 },
    { "64 123.4 GFLOPS", "(%S+) GFLOPS", "GFLOP/s", 123.4 },
    { "done...2.5 s", "(%d[%d.]*) s", "s", 2.5 },
  }) do
    it(("is %s %s in %s"):format(case[4], case[3], case[1]), function()
      local result = read(table.unpack(case))
      assert.equal("ok", result.status, result.log)
      assert.near(case[4], result.value, 1e-9)
    end)
  end

  for _, case in ipairs({
    { "t 1:58.00", DIGITS },
    { "1:58.00elapsed", "([%d.]+)elapsed" },
    { "t 1:58", WORD },
    { "t 1-02:03:04", DIGITS },
    { "t 1m58.0s", DIGITS },
    { "1m58.0s", "([%d.]+)s" },
    { "t 1 min 58 s", WORD },
    { "1 min 58 s", "(%S+) s" },
    { "t 1,5", DIGITS },
    { "t 1,5", WORD },
    { "t 1,234", WORD },
    { "t 1.234,5", DIGITS },
    { "t 1.234,5", WORD },
    { "t 1'234.5", DIGITS },
    { "t 1_234", DIGITS },
    { "t 1 234.5", WORD },
    { "1 034.5 s", "(%S+) s" },
    { "1\u{202F}234.5 s", "([%d.]+) s" },
    { "−1.5 s", "([%d.]+) s" },
    { "=.5 s", "(%d+) s" },
    { "t 1.5 x 10^3", WORD },
    { "t 1.5furlongs", WORD },
    { "t 1e308", WORD },
    { "t 1e-320", WORD },
    { "t 1e999", WORD },
    { "t inf", WORD },
    { "t -nan", WORD },
  }) do
    it(("is refused by name where %s meets %s"):format(case[2], case[1]), function()
      local result = read(case[1], case[2], "s")
      assert.equal("wrong", result.status, result.value)
      assert.matches(case[1]:gsub("^t ", ""), result.log, 1, true)
    end)
  end
end)
