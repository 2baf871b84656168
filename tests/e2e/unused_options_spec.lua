local cli = require("tests.support.cli")
local files = require("support.files")
local nodes = require("tests.support.nodes")
local tables = require("support.tables")
local tuning = require("tests.support.tuning")

describe("an option without effect", function()
  local folder = cli.tree({
    ["blas.c"] = "void dgemm_(void) {}\nvoid sgemm_(void) {}\n",
  })
  local earlier = files.absolute("tests/samples/format-1")
  cli.succeed({ "cc", "-shared", "-fPIC", "-o", "blas.so", "blas.c" }, { cwd = folder })
  cli.succeed({ "cp", "-R", earlier, folder .. "/earlier" })

  for line, words in pairs({
    ["tune gemm --board 520n --from earlier"] = "--from is not for FPGAs",
    ["run gemm --blas blas.so --set kc=128"] = "--set kc is for the generated GEMM",
    ["tune hpl --hpl true --set blas=installed --set kc=128"] = "--set kc is for GEMM",
  }) do
    it("is refused: " .. line, function()
      local outcome = cli.run(tuning.words(line), { cwd = folder, timeout = 30 })
      assert.equal(2, outcome.code, outcome.stderr)
      assert.matches(words, outcome.stderr, 1, true)
      assert.is_nil(files.kind(folder .. "/tuned"))
    end)
  end

  local FMA, GEMM = "fma --set mode=single ", "run gemm --set n=64 --set mode=single "
  for line, expected in pairs({
    ["run " .. FMA .. "--memory 1% --layout core --blas blas.so"] = { "blas", "memory", "layout" },
    ["tune " .. FMA .. "--evaluations 1 --out one --synthesis-jobs 2"] = { "synthesis-jobs" },
    ["emit gemm --set kc=128 --set KC=256 --set kc=256"] = { "set kc=128" },
    ["emit gemm --memory 1% --layout core"] = { "memory", "layout" },
    ["emit gemm --board 520n --device 0 --out design"] = { "device" },
    ["run hpl --set n=200 --layout node --seed 2"] = { "seed" },
    [GEMM .. "--blas blas.so --set kernel=generated"] = { "blas blas.so" },
  }) do
    it("gets a warning where it is harmless: " .. line, function()
      local outcome, named = cli.run(tuning.words(line), { cwd = folder, timeout = 120 }), {}
      assert.equal(0, outcome.code, outcome.stderr)
      for option in outcome.stderr:gmatch("%-%-([^\n:]+) has no effect here") do
        table.insert(named, option)
      end
      assert.same(expected, named)
    end)
  end

  it("gets a warning in run fma --nodes 2", function()
    local cpu = cli.json({ "machine" }).layouts[1].ranks[1].cpus[1]
    local cluster = nodes.start({ cpus = { { cpu }, { cpu } } })
    local args = tuning.words("run " .. FMA .. "--nodes 2 --hostfile", cluster.hostfile)
    local outcome = cli.run(args, { env = cluster.env, cwd = cluster.folder })
    assert.equal(0, outcome.code, outcome.stderr)
    assert.matches("this run takes one node", outcome.stderr)
  end)
end)

describe("--set", function()
  it("makes run time each type that it names", function()
    local rows = cli.json(tuning.words("run fma --set mode=single --set type=double,float")).results
    assert.same({ "double", "float" }, tables.field(rows, "metric"))
  end)

  it("prefers the setting that names the benchmark, in any order", function()
    local function source(settings)
      return cli.json(tuning.words("emit gemm " .. settings)).source
    end
    assert.equal(source("--set kc=192"), source("--set gemm.kc=192 --set kc=128"))
    assert.not_equal(source("--set kc=192"), source("--set kc=128 --set kc=128"))
  end)
end)
