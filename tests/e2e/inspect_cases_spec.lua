local cli = require("tests.support.cli")
local files = require("support.files")
local json = require("support.json")
local launch = require("search.benchmarks.hpl.launch")
local tables = require("support.tables")

local function case(name)
  return files.absolute("tests/cases/logs/" .. name)
end

local function inspect(name)
  local document = cli.json({ "inspect", case(name) })
  return document, table.concat(document.warnings, "\n")
end

describe("inspect", function()
  for name, best in pairs({
    ["glued.out"] = 88.899,
    ["bold-row.out"] = 88.899,
    ["ompi5-timestamp-tag.out"] = 88.899,
    ["pdsh.out"] = 88.899,
    ["iso-time.out"] = 88.899,
    ["colour.out"] = 88.899,
    ["staggered.out"] = 83.352,
  }) do
    it("finds both passed rows of " .. name, function()
      local document, warnings = inspect(name)
      assert.same({ true, true }, tables.field(document.results, "passed"))
      assert.same({ best, "" }, { document.best.gflops, warnings })
      assert.same({ "192", "1ringM" }, { document.parameters.NB, document.parameters.BCAST })
    end)
  end

  it("leaves a row from grep unverified, and says that the tally lacks it", function()
    local document, warnings = inspect("grepped.out")
    assert.same({ true, json.null }, tables.field(document.results, "passed"))
    assert.equal(66.682, document.best.gflops)
    assert.matches("tally %(1 test, .*rows found %(2 tests", warnings)
  end)

  it("takes an end in lower case", function()
    assert.same({}, inspect("lower-case-end.out").warnings)
  end)

  for name, count in pairs({ mixed = 1, ["mixed-plain-banner"] = 1, ["tagged-row"] = 2 }) do
    it("names " .. name .. ".out as mixed precision, and no trial counts it", function()
      local document, warnings = inspect(name .. ".out")
      assert.same({ count, json.null }, { #document.results, document.best })
      assert.equal(count, #tables.field(document.results, "mixed_precision"))
      assert.matches("mixed precision", warnings)
      local stdout = files.read(case(name .. ".out"))
      local outcome = { status = "exited", code = 0, stdout = stdout, stderr = "", seconds = 1 }
      assert.equal("wrong", launch.verdict({}, outcome, 10, document.results[1]).status)
    end)
  end

  it("quotes NVIDIA's error once", function()
    local line = "HPL ERROR: CUDART Error: allocating the matrix = 2 (out of memory) on node01"
    for _, name in ipairs({ "nvidia-out-of-memory.out", "nvidia-out-of-memory.err" }) do
      local document, warnings = inspect(name)
      assert.same({ line }, document.errors)
      assert.not_matches("still going", warnings)
    end
  end)

  it("reads the options of AMD's long variant", function()
    local best = inspect("long-variant.out").best
    local options = { best.depth, best.bcast, best.rfact, best.ndiv, best.pfact, best.nbmin }
    assert.same({ 1, 7, 2, 4, 1, 32 }, options)
  end)

  it("knows rocHPL's screen output", function()
    local document, warnings = inspect("score-only.out")
    assert.same({ 888.99, true }, { document.best.gflops, document.results[1].passed })
    assert.matches("rocHPL.*HPL.out", warnings)
  end)

  it("warns of an NBMIN above NB", function()
    assert.matches("line 17: NBMIN", select(2, inspect("nbmin-above-nb.dat")))
  end)

  it("counts PTRANS for hpcc, but not for xhpl", function()
    local document, warnings = inspect("large-ptrans-hpccinf.txt")
    assert.near(420, document.memory_bytes / 2 ^ 20, 20) -- hpcc's peak, with its code and MPI.
    assert.equal("hpccoutf.txt", document.output_file)
    assert.matches("line 34: PTRANS at N = 3500", warnings)
    local path = cli.scratch() .. "/HPL.dat"
    files.write(path, files.read(case("large-ptrans-hpccinf.txt")))
    assert.equal("HPL.out", cli.json({ "inspect", path }).output_file)
  end)

  it("refuses a --from that it has no use for", function()
    for kind, path in pairs({
      ["a log"] = case("pdsh.out"),
      ["a synthesis report"] = case("../synthesis/summary-csynth.rpt"),
    }) do
      local outcome = cli.run({ "inspect", path, "--from", ".", "--json" })
      assert.same({ 2, "" }, { outcome.code, outcome.stdout })
      assert.matches("%-%-from .* is " .. kind, outcome.stderr)
    end
  end)
end)
