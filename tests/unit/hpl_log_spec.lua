local hpl_log = require("search.benchmarks.hpl.log")
local samples = require("tests.support.hpl_samples")
local tables = require("support.tables")

local PASSED, FAILED = samples.verdict("0.004", "PASSED"), samples.verdict("1e8", "FAILED")

local function parse(...)
  return hpl_log.parse(table.concat({ ... }, "\n"))
end

local function verdicts(log)
  local words = {}
  for index, row in ipairs(log.results) do
    words[index] = row.n .. " " .. tostring(row.passed)
  end
  return table.concat(words, ", ")
end

describe("other text within HPL's lines", function()
  local function rate(word)
    local log = parse(samples.HEADER, "WR11C2R4 20000 192 2 2 60.00 " .. word, PASSED)
    return log.results[1] and log.results[1].gflops or "left out at " .. log.unreadable[1]
  end

  it("neither lengthens nor cuts a rate's exponent", function()
    assert.equal(88.899, rate("8.8899e+012 ranks are done"))
    assert.equal(88.899, rate("8.8899e+001"))
    assert.equal(88.899, rate("88.899"))
    for _, word in ipairs({ "8.8899e+0", "8.8899", "8.889", "8.8899e+052" }) do
      assert.equal("left out at 2", rate(word))
    end
  end)

  it("gives no verdict", function()
    local row = samples.row(1, 9)
    assert.equal("1 true", verdicts(parse(row, PASSED .. "[n2] mlock FAILED")))
    assert.equal("1 nil", verdicts(parse(row, samples.verdict("0.004", "[n2] self-test PASSED"))))
  end)

  it("may follow the last title, as where each line is wrapped in JSON", function()
    local lines = tables.map({ samples.HEADER, samples.row(1, 9), PASSED }, function(line)
      return ('{"log": "%s\\n", "stream": "stdout"}'):format(line)
    end)
    assert.equal("1 true", verdicts(parse(table.unpack(lines))))
  end)

  it("is no tag, though a short task has it as often as its tag alone", function()
    local log = parse(
      "n1: HPL ERROR in a:",
      "n2: HPL ERROR in b:",
      "donen1: >>> first <<<",
      "donen2: >>> second <<<",
      "n1: HPL ERROR in c:",
      "donen1: >>> third <<<"
    )
    local expected = { "HPL ERROR in a: first", "HPL ERROR in b: second", "HPL ERROR in c: third" }
    assert.same(expected, log.errors)
  end)
end)

describe("a run in mixed precision, with no tags", function()
  local opening = "HPL-AI Mixed-Precision Benchmark\nThe following parameter values will be used:"
  local plain = samples.log({ samples.test(1, 9, "PASSED") })

  it("gives no HPL result where it goes on after another run", function()
    local log = parse(opening, plain, samples.test(2, 90, "PASSED"), "End of Tests.")
    assert.same({}, tables.filter(log.results, hpl_log.is_verified))
    assert.is_true(log.entangled)
  end)

  it("leaves later runs alone where it was stopped", function()
    local log = parse(opening, plain, plain)
    assert.equal(2, #tables.filter(log.results, hpl_log.is_verified))
    assert.is_nil(log.entangled)
  end)
end)

describe("the HPL log reader", function()
  it("gives a row with its verdict, threshold and options", function()
    local text = samples.log({ samples.HEADER, samples.row(900, 12.5, "WC124L13C48"), PASSED })
    -- stylua: ignore
    assert.same({ {
      variant = "WC124L13C48", n = 900, nb = 64, p = 1, q = 2, seconds = 1.5, gflops = 12.5,
      passed = true, residual = 0.004, threshold = 16,
      pmap = 1, depth = 12, bcast = 4, rfact = 0, ndiv = 13, pfact = 1, nbmin = 48,
    } }, hpl_log.parse(text).results)
  end)

  it("keeps a vendor's broadcast letter, and guesses nothing from a short variant", function()
    local rows = parse(samples.row(1, 1, "WR0XR8C48"), samples.row(2, 1, "WC0")).results
    assert.same({ "X", 48 }, { rows[1].bcast, rows[1].nbmin })
    assert.same({ pmap = 1 }, { pmap = rows[2].pmap, depth = rows[2].depth, bcast = rows[2].bcast })
  end)

  it("finds columns by the header", function()
    local rows = parse(
      "T/V        SWP      N   NB  P  Q   Time     Gflops",
      "WRC22C2C4o 002  50000  384  2  4  20.00  4.167e+03",
      "T/V      N    NB  P  Q   Time     Gflops (   per GPU)",
      "WC0  90000  1024  1  2  30.00  1.620e+04 ( 8.100e+03)"
    ).results
    assert.same({ 50000, 384, 2, 4167 }, { rows[1].n, rows[1].nb, rows[1].p, rows[1].gflops })
    assert.same({ 90000, 16200 }, { rows[2].n, rows[2].gflops })
  end)

  it("does not guess at an added column without its header", function()
    local log = parse("", "WRC22C2C4o 002  50000  384  2  4  20.00  4.167e+03")
    assert.same({ {}, { 2 } }, { log.results, log.unreadable })
  end)

  it("gives a verdict only to its own row", function()
    local row = samples.row(1, 1)
    assert.equal("1 nil, 2 true", verdicts(parse(row, samples.row(2, 1), PASSED)))
    assert.equal("1 nil", verdicts(parse(row, samples.HEADER, "garbled", PASSED)))
    assert.equal("1 nil", verdicts(parse(row, "WR11C2R4 2 64 garbled", PASSED)))
    assert.equal("1 nil", verdicts(parse(row, samples.log({ PASSED }))))
    assert.equal("1 nil", verdicts(parse("0: " .. row, "1: " .. PASSED)))
    assert.equal("1 nil", verdicts(parse(row, "WALL 500 500 80 80 1 1 0.00 PASSED 1.2 0.00")))
  end)

  it("fails a row if any of its verdicts failed", function()
    assert.equal("1 false", verdicts(parse(samples.row(1, 1), PASSED, FAILED, PASSED)))
  end)

  it("never passes a residual that is not a number", function()
    for _, residual in ipairs({ "-nan", "NaN", "inf" }) do
      local row = parse(samples.row(1, 1), samples.verdict(residual, "PASSED")).results[1]
      assert.is_false(row.passed)
      assert.is_false(row.residual < math.huge)
    end
  end)

  it("never passes a row in a log that is cut before its verdict ends", function()
    local text = samples.log({ samples.test(1, 1, "PASSED") })
    for size = 0, select(2, text:find("PASSED")) - 1 do
      assert.is_nil((hpl_log.parse(text:sub(1, size)).results[1] or {}).passed)
    end
  end)

  it("keeps each run's own threshold", function()
    local test = samples.test(1, 1, "PASSED")
    local rows = parse(samples.log({ test }, "1.0"), "HPLinpack 2.3", test).results
    assert.same({ 1 }, { rows[1].threshold, rows[2].threshold })
  end)

  it("reads only the HPL sections of hpcc's output", function()
    local log = parse(
      "This is the DARPA/DOE HPC Challenge Benchmark version 1.5.0",
      "HPLinpack 2.0",
      "Begin of PTRANS section.",
      samples.test(1, 1, "PASSED"),
      "End of PTRANS section.",
      "Begin of HPL section.",
      samples.log({ samples.test(2, 1) }),
      "End of HPL section.",
      PASSED,
      "End of HPC Challenge tests."
    )
    assert.equal("2 nil", verdicts(log))
    assert.is_false(log.cut_short)
  end)

  it("gives the last echo of the parameters, with lists that wrap", function()
    local start = "The following parameter values will be used:\n"
    local log =
      parse(start, "NB : 7\n", start, "N :  1  2", "   3", "BCAST :  HybBcast ", "", "X : 1")
    assert.same({ N = "1 2 3", BCAST = "HybBcast" }, log.parameters)
  end)

  it("joins an error with its message, and counts skipped tests", function()
    local log =
      parse("HPL ERROR from process # 0:", ">>> No memory <<<", "  3 tests skipped because")
    assert.same({ { "HPL ERROR from process # 0: No memory" }, 3 }, { log.errors, log.skipped })
  end)

  it("notices a run that did not end, even before one that did", function()
    assert.is_false(parse(samples.log({})).cut_short)
    assert.is_true(parse("HPLinpack 2.3", samples.log({})).cut_short)
  end)

  it("reads the same through CRLF, a byte-order mark and launchers' labels", function()
    local text = samples.log({
      "The following parameter values will be used:\n\nN : 1 2\n",
      samples.test(1, 1, "PASSED"),
      samples.test(2, 1, "FAILED"),
    })
    local clean = hpl_log.parse(text)
    assert.equal("1 true, 2 false", verdicts(clean))
    assert.same(clean, hpl_log.parse("\u{FEFF}" .. text:gsub("\n", "\r\n")))
    for _, label in ipairs({
      "0: ",
      "  12: ",
      "[0] ",
      "[1,0]<stdout>:",
      "[prterun-node-7@1,0]<stdout>: ",
      "Mon Jul  1 13:38:03 2024<stdout>:",
    }) do
      assert.same(clean, hpl_log.parse((text:gsub("[^\n]*\n", label .. "%0"))), label)
    end
  end)

  it("finds a row before another rank's text, and two rows on one line", function()
    local log = parse(samples.HEADER, samples.row(1, 12.5) .. "[node02:311] a notice", PASSED)
    assert.same({ "1 true", 12.5 }, { verdicts(log), log.results[1].gflops })
    assert.equal("1 nil, 2 true", verdicts(parse(samples.row(1, 1) .. samples.row(2, 1) .. PASSED)))
  end)

  it("gives verdicts under a clock of any form, but not to another task's row", function()
    local text, tick =
      samples.log({ samples.test(1, 1, "PASSED"), samples.test(2, 1, "FAILED") }), 0
    local timed = text:gsub("[^\n]*\n", function(line)
      tick = tick + 1
      return ("(+%d ms) %s"):format(tick // 2, line)
    end)
    assert.equal("1 true, 2 false", verdicts(hpl_log.parse(timed)))
    for _, tags in ipairs({ { "0: ", "10: " }, { "alpha: ", "beta: " } }) do
      local log = parse(tags[1] .. "HPLinpack 2.3", tags[1] .. samples.row(1, 1), tags[2] .. PASSED)
      assert.same({ "1 nil", { 3 } }, { verdicts(log), log.rowless })
    end
  end)

  it("reads a run that follows a broken hpcc", function()
    local hpcc = "This is the DARPA/DOE HPC Challenge\nHPLinpack 2.0\nBegin of PTRANS section."
    local log = parse(hpcc, samples.log({ samples.test(1, 1, "PASSED") }))
    assert.same({ "1 true", true }, { verdicts(log), log.cut_short })
  end)

  it("notices a tally that its rows contradict", function()
    local function miscount(finished, passed, failed, skipped)
      return parse(samples.log({
        samples.test(1, 1, "PASSED"),
        ("Finished %d tests with the following results:"):format(finished),
        passed .. " tests completed and passed residual checks,",
        failed .. " tests completed and failed residual checks,",
        skipped .. " tests skipped because of illegal input values.",
      })).miscount
    end
    assert.same({}, { miscount(1, 1, 0, 0), miscount(2, 1, 0, 1) })
    assert.same({ finished = 1, passed = 1, failed = 0 }, miscount(2, 2, 0, 0).rows)
    assert.equal(1, miscount(1, 0, 1, 0).tally.failed)
    assert.equal(0, miscount(0, 0, 0, 0).tally.finished)
  end)

  it("marks the rows of a mixed-precision run, and only those", function()
    local run = samples.log({ samples.test(1, 1, "PASSED") })
    local function verified(...)
      return tables.map(parse(...).results, hpl_log.is_verified)
    end
    local title = "HPL-AI-NVIDIA 1.0.0  -- NVIDIA accelerated HPL-AI benchmark -- NVIDIA"
    assert.same({ true, false, true }, verified(run, title, run, run))
    assert.is_false(parse(title, run).cut_short)
    assert.same({ false }, verified("Linpack Mixed-Precision Benchmark", run))
    local listed = { "HPL-MxP-NVIDIA 24.3.0", "****** HPL MxP Result ******", PASSED }
    assert.is_true(parse(table.unpack(listed)).mixed_precision)
    assert.same({ true }, verified(table.concat(listed, "\n"), run))
    assert.same({ true }, verified("cd /opt/HPL-AI/bin", "job HPL-MxP on node01", run))
  end)

  it("counts rocHPL's score only without its row, and only with a residual", function()
    local score, check = "Final Score:    1.2500e+01 GFLOPS", "Residual Check: PASSED"
    assert.same({}, parse(samples.row(1, 12.5), score, PASSED, check).scores)
    assert.is_false(hpl_log.is_verified(parse(score, check).scores[1]))
    assert.is_true(hpl_log.is_verified(parse(score, "Residual value = 0.003", check).scores[1]))
    assert.is_false(parse(score, "Residual value = nan", check).scores[1].passed)
  end)

  it("does work in proportion to the length of a line", function()
    local function steps(text)
      local count = 0
      debug.sethook(function()
        count = count + 1
      end, "", 100)
      hpl_log.parse(text)
      debug.sethook()
      return count
    end
    for _, piece in ipairs({ "WR1 1 ", "T/V x", "||Ax-b||", "HPL ERROR" }) do
      assert.is_true(steps(piece:rep(4000)) < 6 * steps(piece:rep(1000)), piece)
    end
    -- A pattern that went back over these would take hours.
    for _, piece in ipairs({ ".", " ", "1", "WR", "CU", "A1", "\27[", "[" }) do
      local log = parse(piece:rep(1 << 19) .. " x " .. samples.row(1, 1), PASSED)
      assert.equal("1 true", verdicts(log), piece)
    end
  end)

  it("gives whole rows or none, whatever is spliced into a log", function()
    math.randomseed(5)
    local text = samples.log({ samples.test(1, 1, "FAILED"), samples.test(2, 1) })
    for _ = 1, 1000 do
      local cut, from = math.random(#text), math.random(#text)
      local scrap = string.char(math.random(0, 255)) .. text:sub(from, from + math.random(40))
      for _, row in ipairs(hpl_log.parse(text:sub(1, cut) .. scrap .. text:sub(cut + 1)).results) do
        assert.is_not_true(row.passed)
        assert.same({ "integer", "float" }, { math.type(row.q), math.type(row.gflops) })
      end
    end
  end)
end)
