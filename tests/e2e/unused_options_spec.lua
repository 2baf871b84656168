local cli = require("tests.support.cli")
local files = require("support.files")
local nodes = require("tests.support.nodes")
local tuning = require("tests.support.tuning")

describe("an option without effect is refused:", function()
  local folder = cli.tree({
    ["blas.c"] = "void dgemm_(void) {}\nvoid sgemm_(void) {}\n",
    ["gpus.lua"] = 'return { gpus = { vendor = "nvidia", count = 1, memory = "8G" } }',
  })
  local earlier = files.absolute("tests/samples/format-1")
  cli.succeed({ "cc", "-shared", "-fPIC", "-o", "blas.so", "blas.c" }, { cwd = folder })
  cli.succeed({ "cp", "-R", earlier, folder .. "/earlier" })

  for line, words in pairs({
    ["tune gemm --memory 1G"] = "--memory is for hpl",
    ["run hpl --backend opencl --memory 1G"] = "--memory is for hpl on the C back end",
    ["run gemm --layout core"] = "--layout is not for gemm",
    ["tune stream --blas blas.so"] = "--blas is for gemm and hpl",
    ["tune fma --synthesis-jobs 2"] = "--synthesis-jobs is for --backend",
    ["tune fma --synthesis-timeout 1h"] = "--synthesis-timeout is for --backend",
    ["tune gemm --board 520n --from earlier"] = "--from is not for FPGAs",
    ["run hpl --seed 2"] = "--seed is not for run hpl",
    ["run gemm --blas blas.so --blas blas.so"] = "run times one --blas",
    ["run gemm --blas blas.so --set kernel=generated"] = "--set leaves it out",
    ["run gemm --blas blas.so --set kc=128"] = "--set kc is for the generated GEMM",
    ["tune hpl --hpl true --blas blas.so --set blas=installed"] = "--set leaves it out",
    ["tune hpl --hpl true --set blas=installed --set kc=128"] = "--set kc is for GEMM",
    ["tune hpl --hpl true --blas blas.so --site gpus.lua"] = "HPL on GPUs keeps its own",
  }) do
    it(line, function()
      local outcome = cli.run(tuning.words(line), { cwd = folder, timeout = 30 })
      assert.equal(2, outcome.code, outcome.stderr)
      assert.matches(words, outcome.stderr, 1, true)
      assert.is_nil(files.kind(folder .. "/tuned"))
    end)
  end

  it("run fma --nodes 2", function()
    local cpu = cli.json({ "machine" }).layouts[1].ranks[1].cpus[1]
    local cluster = nodes.start({ cpus = { { cpu }, { cpu } } })
    local args = tuning.words("run fma --nodes 2 --hostfile", cluster.hostfile)
    local outcome = cli.run(args, { env = cluster.env, cwd = cluster.folder })
    assert.equal(2, outcome.code, outcome.stderr)
    assert.matches("this run takes one node", outcome.stderr)
  end)
end)
