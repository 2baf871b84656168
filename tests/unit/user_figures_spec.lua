local figures = require("search.benchmarks.user.figures")
local patterns = require("support.userfile.patterns")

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
    { "64 123.4 GFLOPS", "%d+ (%S+) GFLOPS", "GFLOP/s", 123.4 },
    { "64 123.4 GFLOPS", "(%S+) GFLOPS", "GFLOP/s", 123.4 },
    { "t 2 ms/MB", WORD, "s/GB", 2 },
    { "64  123.4 GFLOPS", "(%S+) GFLOPS", "GFLOP/s", 123.4 },
    { "4096 123.4 GFLOPS", "(%S+) GFLOPS", "GFLOP/s", 123.4 },
    { "node12 123.4 GFLOPS", "(%S+) GFLOPS", "GFLOP/s", 123.4 },
    { "12:30:45 123.4 GFLOPS", "(%S+) GFLOPS", "GFLOP/s", 123.4 },
    { "0.25 123.4 GFLOPS", "(%S+) GFLOPS", "GFLOP/s", 123.4 },
    { "t 900 mflops", WORD, "GFLOP/s", 0.9 },
    { "t 900 mb/s", WORD, "MB/s", 900 },
    { "t 900 (MB/s)", WORD, "GB/s", 0.9 },
    { "t 900 [ms]", WORD, "s", 0.9 },
    { "t 900\27[0m ms", DIGITS, "s", 0.9 },
    { "t 1.5 (min) 1.9 (max)", WORD, "s", 1.5 },
    { "t 2 days", WORD, "h", 48 },
    { "t 950 ps", WORD, "ns", 0.95 },
    { "t 2.5 us/op", WORD, "ns/op", 2500 },
    { "t 2.5 ms/step", WORD, "s", 0.0025 },
    { "t 2.5 m/s", WORD, "m/s", 2.5 },
    { "t 800 Mbit/s", WORD, "GB/s", 0.1 },
    { "t 1.5 million ops/s", WORD, "ops/s", 1.5e6 },
    { "t 1.5 M ops/s", WORD, "Mops/s", 1.5 },
    { "t 2 min, 58 steps", WORD, "s", 120 },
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
    { "rate=12 345 678 s", "(%d+) s" },
    { "t 1 day, 2:03:04", WORD },
    { "t 1d 2h", DIGITS },
    { "t 1 minute, 58 seconds", WORD },
    { "1 minute and 58 seconds", "(%S+) seconds" },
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

  it("is refused in a unit that is the inverse, or may be bits or bytes", function()
    assert.matches("cannot be converted to it/s", read("t 2.5s/it", DIGITS, "it/s").log)
    assert.matches("cannot be converted to GB/s", read("t 950 Mb/s", WORD, "GB/s").log)
  end)
end)
