-- What the readers claim about HPL, checked against the HPL in hpcc.
local cli = require("tests.support.cli")
local files = require("support.files")
local hpl_dat = require("search.benchmarks.hpl.dat")
local hpl_log = require("search.benchmarks.hpl.log")
local samples = require("tests.support.hpl_samples")

local function run_hpcc(text)
  local folder = cli.scratch()
  files.write(folder .. "/hpccinf.txt", text)
  local env = {
    OMP_NUM_THREADS = "1",
    OPENBLAS_NUM_THREADS = "1",
    OMPI_MCA_ess_singleton_isolated = "1",
  }
  local outcome = cli.exec({ "hpcc" }, { cwd = folder, env = env })
  assert.equal(0, outcome.code, outcome.stderr)
  return hpl_log.parse(assert(files.read(folder .. "/hpccoutf.txt")))
end

describe("the HPL in hpcc #heavy", function()
  if not files.which("hpcc") then
    pending("needs hpcc")
    return
  end

  it("misreads padded, indented and short lists just as the warnings say", function()
    -- stylua: ignore
    local text = samples.dat({
      [5] = "4", [6] = "100  110  120  130",
      [7] = "2", [8] = "  128 64 NBs",
      [24] = "3 # of 2 depths", [25] = "1",
    })
    local warnings, echo = hpl_dat.parse(text).warnings, run_hpcc(text).parameters
    assert.matches("N as " .. echo.N:gsub(" ", ", ") .. " instead", warnings[1])
    assert.matches("NB as " .. echo.NB:gsub(" ", ", ") .. " instead", warnings[2])
    assert.matches("would read " .. echo.DEPTH:gsub(" ", ", ") .. "$", warnings[3])
  end)

  it("runs the tests that the reader lists, in that order and with those fallbacks", function()
    local changes = {}
    -- stylua: ignore
    for line, values in pairs({
      [6] = "100 101", [8] = "16 8", [15] = "0 5", [17] = "2 12",
      [19] = "3 2", [21] = "1 0", [23] = "7 4", [25] = "0 1",
    }) do
      changes[line - 1], changes[line] = "2", values
    end
    local text = samples.dat(changes)
    local tests, rows = samples.tests(text), run_hpcc(text).results
    assert.same({ 256, 256 }, { #tests, #rows })
    for position, row in ipairs(rows) do
      assert.is_true(row.passed)
      for key in ("n nb p q pmap depth bcast rfact pfact nbmin ndiv"):gmatch("%S+") do
        assert.equal(row[key], tests[position][key], key)
      end
    end
  end)
end)
