local cli = require("tests.support.cli")
local environment = require("generator.environment")
local files = require("support.files")
local hpcc = require("tests.support.hpcc")
local hpcc_files = require("search.benchmarks.hpcc_files")
local reporting = require("search.commands.reporting")
local tables = require("support.tables")
local tuning = require("tests.support.tuning")

local function row(benchmark, metric, value, more)
  local fields = { backend = "c", mode = "mpi", basis = "measured", config = {} }
  return tables.merge(fields, { benchmark = benchmark, metric = metric, value = value }, more)
end

local function files_of(rows, cores)
  return hpcc_files.of(rows, cores, reporting.reporter())
end

local HPL = { n = 300, nb = 48, p = 1, q = 1 }
local ROWS = {
  row("ptrans", "ptrans", 3.5, { hpcc_key = "PTRANS_GBs", config = { n = 900, nb = 56 } }),
  row("hpl", "search", 50, { config = tables.merge(HPL, { n = 200 }) }),
  row("hpl", "emitted", 70, { config = HPL, basis = "predicted" }),
  row("hpl", "baseline", 20, { config = HPL }),
}

--- A row for each figure that the benchmarks declare.
local function declared_rows()
  local rows = {}
  for _, name in ipairs({ "gemm", "stream", "randomaccess", "fft", "ptrans", "beff" }) do
    local benchmark = require("search.benchmarks." .. name .. ".c")
    for _, goal in ipairs(benchmark.goals) do
      local target = hpcc.target(benchmark, goal, 2)
      local config = hpcc.config(benchmark, target, {})
      for _, figure in ipairs(benchmark.workload(config, target).timed) do
        local more = tables.merge({ mode = goal.mode, config = config }, figure.fields or {})
        table.insert(rows, row(name, figure.metric, 1, more))
      end
    end
  end
  return rows
end

describe("the files of HPC Challenge", function()
  it("give the measured HPL rate in Tflops, never the predicted one or the baseline's", function()
    local summary = files_of(ROWS, 1)["hpcc-summary.txt"]
    assert.matches("\nHPL_N=200\n.*\nHPL_Tflops=0.05\n.*\nPTRANS_GBs=3.5\n", summary)
  end)

  it("give a confirmed run's rate and size, without the remarks on the search", function()
    local search = tables.merge(ROWS[2], { remarks = { "too small" } })
    local confirmed = tables.merge(ROWS[3], { basis = "measured" })
    local summary = files_of({ ROWS[1], search, confirmed }, 1)["hpcc-summary.txt"]
    assert.matches("\nHPL_N=300\n.*\nHPL_Tflops=0.07\n", summary)
    assert.not_matches("too small", summary)
  end)

  it("give hpcc a rank on each core, and say at what size a Star figure ran", function()
    local star = { mode = "star", hpcc_key = "StarFFT_Gflops", config = { n = 64 } }
    local texts = files_of(tables.join(ROWS, { row("fft", "double", 2, star) }), 12)
    assert.matches("\n3 +Ps\n4 +Qs\n", texts["hpccinf.txt"])
    assert.matches("\n# fft star: each rank ran n = 64\n", texts["hpcc-summary.txt"])
  end)

  it("are read by the real hpcc, whose summary has every key of ours #heavy", function()
    if not files.which("hpcc") then
      pending("hpcc is not installed")
    end
    local folder = cli.scratch()
    files.write(folder .. "/hpccinf.txt", files_of(ROWS, 1)["hpccinf.txt"])
    cli.exec({ "mpirun", "-np", "1", "hpcc" }, { cwd = folder, env = environment.for_ranks() })
    local output = files.read(folder .. "/hpccoutf.txt")
    assert.matches("\nHPL_N=300\nHPL_NB=48\n", output)
    assert.matches("\nWALL +150 +150 +56 +56 ", output)

    local line = "tune stream --evaluations 1 --set n=4096 --set mode=single --out"
    cli.json(tuning.words(line, folder))
    local ours = files.read(folder .. "/hpcc-summary.txt")
    assert.matches("\n# stream single: .*\nSingleSTREAM_Triad=%d", ours)
    local every = files_of(tables.join(ROWS, declared_rows()), 1)["hpcc-summary.txt"]
    assert.matches("\nDGEMM_N=%d.*\nFFT_N=%d.*\nMPIFFT_N=%d.*\nMPIRandomAccess_N=%d", every)
    for key in (ours .. every):gmatch("\n([%w_]+=)") do
      assert.matches("\n" .. key, output)
    end
  end)
end)

describe("GEMM in the mode star", function()
  it("gives one rank's rate, with a rank on each core", function()
    local document = cli.json(tuning.words("run gemm --set mode=star --set n=96"))
    local first = document.results[1]
    assert.same({ "star", document.machine.cores }, { first.mode, first.ranks })
    assert.matches("too small for HPC Challenge", first.remarks[1])
    assert.same({ "StarDGEMM_Gflops", "row_error" }, { first.hpcc_key, first.validations[1].name })
  end)
end)
