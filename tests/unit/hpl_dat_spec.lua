local failure = require("support.failure")
local hpl_dat = require("search.benchmarks.hpl.dat")
local samples = require("tests.support.hpl_samples")

local function read(changes)
  return assert(hpl_dat.parse(samples.dat(changes)))
end

local function refusal(text)
  local dat, cause = hpl_dat.parse(text)
  assert.is_nil(dat)
  return cause
end

describe("the HPL.dat reader", function()
  it("reads a file as editors save it", function()
    local text = samples.dat({ "Größe à tester" })
    local clean = assert(hpl_dat.parse(text))
    assert.same({ "Größe à tester", {} }, { clean.title, clean.warnings })
    for _, variant in ipairs({
      "\u{FEFF}" .. text,
      text:gsub("\n", "\r\n"),
      text:gsub("  +", "\t"),
      text:gsub("[^\n]+", "   %0"),
      text:sub(1, -2),
      text .. "\nnotes\n1 2 3\n",
    }) do
      assert.same(clean, hpl_dat.parse(variant))
    end
  end)

  it("applies HPL's fallbacks, warning of each, and keeps BCAST as written", function()
    -- stylua: ignore
    local dat = read({
      [9] = "2", [15] = "3", [21] = "-1", [23] = "7", [26] = "3",
      [27] = "-5", [28] = "2", [29] = "2", [30] = "2", [31] = "0",
    })
    assert.same(
      { { 2 }, { 2 }, { 1 }, { 7 } },
      { dat.pfact, dat.rfact, dat.bcast, dat.bcast_written }
    )
    assert.same({ 0, 1, 0 }, { dat.pmap, dat.swap, dat.swap_threshold })
    assert.same({ 0, 0, 1, 4 }, { dat.l1, dat.u, dat.equil, dat.align })
    assert.equal(10, #dat.warnings)
    assert.equal("line 23: BCAST is 7, not 0 to 5: netlib HPL uses 1", dat.warnings[4])
  end)

  for name, case in pairs({
    ["padding"] = { { [5] = "4", [6] = "100  200  300  400" }, "^line 6: .*as 100, 200, 300, 0 " },
    ["an indent"] = { { [5] = "2", [6] = "   1000 2000" }, "^line 6: .*as 1000, 0 instead" },
    ["hidden values"] = { { [6] = "100 200 300 Ns" }, "^line 6: .*HPL ignores 200 300$" },
    ["a short option list"] = { { [14] = "3" }, "^line 15: .*HPL would read 2, 0, 0$" },
    ["a word for an option"] = { { [21] = "Crout" }, "^line 21: .*HPL would read 0$" },
    ["a word for the device"] = { { [4] = "file" }, "^line 4: .*HPL would read 0$" },
    ["a decimal comma"] = { { [13] = "0,5" }, "^line 13: .*HPL would read 0$" },
    ["a long line"] = { { ("x"):rep(253) .. "tail" }, '^line 1: .*%("tail"%) as line 2' },
  }) do
    it("warns of " .. name, function()
      local warnings = read(case[1]).warnings
      assert.equal(1, #warnings)
      assert.matches(case[2], warnings[1])
    end)
  end

  it("takes N = 0 in a list, with a warning", function()
    local dat = read({ [5] = "2", [6] = "0 100" })
    assert.same({ 0, 100 }, dat.n)
    assert.same({ "line 6: a test with N = 0 passes without solving anything" }, dat.warnings)
  end)

  it("takes punctuation that leaves no doubt, and a line of 253 bytes", function()
    local dat = read({ ("x"):rep(252), [5] = "3#count", [6] = "100, 200.0 +300;" })
    assert.same({ { 100, 200, 300 }, {} }, { dat.n, dat.warnings })
  end)

  for name, case in pairs({
    ["N = 0"] = { { [6] = "0" }, "^line 6: N is 0" },
    ["a negative N"] = { { [6] = "-5" }, "^line 6: N is %-5" },
    ["a placeholder"] = { { [6] = "<N> Ns" }, '^line 6: N is "<N>".*would read 0' },
    ["a thousands comma"] = { { [6] = "1,000" }, "^line 6: .*would read 1;" },
    ["a thousands point"] = { { [6] = "80.000" }, "^line 6: .*would read 80;" },
    ["an exponent"] = { { [6] = "1e4" }, "^line 6: .*would read 1;" },
    ["N beyond 32 bits"] = { { [6] = "2147483648" }, "^line 6: .*32%-bit" },
    ["a short list of sizes"] = { { [5] = "3", [6] = "10 20 Ns" }, "^line 6: .*read 10, 20, 0;" },
    ["a count of 0"] = { { [5] = "0" }, "^line 5: .*1 to 20" },
    ["a count of 21"] = { { [7] = "21" }, "^line 7: .*1 to 20" },
    ["NB = 0"] = { { [8] = "0" }, "^line 8: NB" },
    ["P = 0"] = { { [11] = "0" }, "^line 11: P" },
    ["Q = 0"] = { { [12] = "0" }, "^line 12: Q" },
    ["a grid beyond 32 bits"] = { { [11] = "65536", [12] = "65536" }, "^line 12: the grid" },
    ["a NaN threshold"] = { { [13] = "nan" }, "^line 13: " },
    ["NBMIN = 0"] = { { [17] = "0" }, "^line 17: NBMIN" },
    ["NDIV = 1"] = { { [19] = "1" }, "^line 19: NDIV" },
    ["a negative DEPTH"] = { { [25] = "-1" }, "^line 25: DEPTH" },
    ["a blank line"] = { { [9] = "\n0 PMAP" }, "^line 9: a blank line.*would read 16" },
    ["a blank line on top"] = { { "\nA title" }, "device seems to be on line 5, not 4" },
    ["an output file with no name"] = { { [3] = "", [4] = "8" }, "line 3 is blank" },
    ["a NUL byte"] = { { [2] = "\0" }, "^line 2: .*binary" },
  }) do
    it("refuses " .. name, function()
      assert.matches(case[2], refusal(samples.dat(case[1])))
    end)
  end

  it("names what is wrong with the file as a whole", function()
    local text = samples.dat()
    assert.matches("^line 1: .*empty", refusal(" \n"))
    assert.matches("^line 31: .*cut short", refusal((text:gsub("[^\n]*\n$", ""))))
    assert.matches("UTF%-16", refusal("\xFF\xFE" .. text:gsub(".", "%0\0")))
    assert.matches("^line 1: .*binary file", refusal("\127ELF\r\0\1"))
    assert.matches("carriage return", refusal((text:gsub("\n", "\r"))))
  end)

  it("says so when there are more warnings than it keeps", function()
    local warnings = hpl_dat.parse((samples.dat():gsub("  +", " 1 " .. ("x"):rep(260)))).warnings
    assert.matches("not shown", warnings[#warnings])
  end)

  it("raises a usage failure that names the file", function()
    local _, raised = pcall(hpl_dat.read, "no such folder/HPL.dat")
    assert.is_true(failure.is(raised))
    assert.equal(2, raised.status)
    assert.matches("^no such folder/HPL.dat: No such file", raised.message)
  end)
end)

describe("the tests of an HPL.dat", function()
  it("hold one value of everything", function()
    -- stylua: ignore
    assert.same({ {
      n = 100, nb = 16, p = 1, q = 3, pmap = 0, pfact = 2, nbmin = 4, ndiv = 2, rfact = 1,
      bcast = 1, depth = 1, swap = 2, swap_threshold = 64, l1 = 0, u = 0, equil = 1, align = 8,
    } }, samples.tests(samples.dat({ [12] = "3" })))
  end)

  it("are counted without being listed", function()
    local changes, twenty = { [12] = ("2 "):rep(20) }, ("2 "):rep(20)
    for _, line in ipairs({ 5, 7, 10, 14, 16, 18, 20, 22, 24 }) do
      changes[line], changes[line + 1] = "20", twenty
    end
    assert.equal(512000000000, hpl_dat.count(read(changes)))
  end)
end)
