-- Runs the installed hpcc, one bound rank a core, and only the sections that are wanted.
--
-- Every size follows from HPL's order N, through W = N^2 / ranks doubles for each rank:
--   STREAM_VectorSize  W / 3
--   RandomAccess_N     the largest power of two within W; MPIRandomAccess_N, within N^2
--   FFT_N              the largest power of two within W / 4; MPIFFT_N, within N^2 / 8
--   DGEMM_N            about sqrt(W / 3)
--   PTRANS_n           N / 2
-- Of these only DGEMM calls the BLAS, so no library is chosen here; `env` can preload one.
local bench = require("tests.bench.bench")
local cli = require("tests.support.cli")
local environment = require("generator.environment")
local files = require("support.files")
local grids = require("support.grids")
local hpl_dat = require("search.benchmarks.hpl.dat")
local tables = require("support.tables")

local hpcc = {}

--- In the order in which they run.
local SECTIONS = tables.join(
  { "MPIRandomAccess", "StarRandomAccess", "SingleRandomAccess" },
  { "MPIRandomAccess_LCG", "StarRandomAccess_LCG", "SingleRandomAccess_LCG" },
  { "PTRANS", "StarDGEMM", "SingleDGEMM", "StarSTREAM", "SingleSTREAM" },
  { "MPIFFT", "StarFFT", "SingleFFT", "LatencyBandwidth", "HPL" }
)

--- The least N that gives each of `ranks` ranks more than this many doubles.
function hpcc.order(doubles, ranks)
  return math.ceil(math.sqrt(doubles * ranks)) + 1
end

local function launch_line(cpus, preload)
  local program = assert(files.which("hpcc"), "hpcc is not installed")
  local argv = { "mpirun", "--bind-to", "none" }
  for index, cpu in ipairs(cpus) do
    local rank = { "-np", "1", "taskset", "-c", tostring(cpu), "env", preload, program }
    argv = tables.join(argv, index > 1 and { ":" } or {}, rank)
  end
  return argv
end

--- The latency test would crash without its buffers, and is short.
local function section_flags(sections)
  local flags = tables.map(SECTIONS, function(name)
    return name == "LatencyBandwidth" and "1" or "0"
  end)
  for _, name in ipairs(sections) do
    flags[assert(tables.index(SECTIONS, name), name)] = "1"
  end
  return table.concat(flags)
end

--- hpcc's HPL alone, on a BLAS library, as bench.hpl takes it.
function hpcc.hpl_on(library)
  local env = tables.merge(library.env, { LD_PRELOAD = library.path })
  return {
    binary = assert(files.which("hpcc"), "hpcc is not installed"),
    env = tables.merge(env, { HPCC_SECTIONS = section_flags({ "HPL" }) }),
    preloads = { files.absolute(bench.build .. "/tests/hpcc_skip.so") },
  }
end

local function refuse_failures(output, sections)
  for _, name in ipairs(sections) do
    local text = output:match(("Begin of %s section(.*)End of %s section"):format(name, name))
    local failed = text:find("FAILED") or text:find("%(failed%)") or text:find("ERROR")
    assert(not (failed or text:find("with error [1-9]")), text)
  end
end

--- Options: n; sections, a list of names (default: all); nb (128); p and q (the squarest grid of
--- all cores; 1 x 1 runs on the core of the mode `single`); env. n, nb, p and q may be lists.
--- Returns the summary, with numbers as numbers, and the whole output. The keys of sections that
--- were not wanted mean nothing, and nor does Success then; a wanted one that fails is an error.
function hpcc.run(options)
  local grid = grids.of(bench.machine.cores)[1]
  options = tables.merge({ nb = 128, p = grid[1], q = grid[2], sections = SECTIONS }, options)
  local ranks = type(options.p) == "table" and options.p[1] * options.q[1] or options.p * options.q
  local cpus = tables.first(bench.cpus(ranks == 1 and "single" or "node"), ranks)
  local env = tables.merge(environment.for_ranks(), { OMP_NUM_THREADS = "1" }, options.env or {})
  local preload = ("LD_PRELOAD=%s/tests/hpcc_skip.so %s"):format(bench.build, env.LD_PRELOAD or "")
  env.LD_PRELOAD, env.HPCC_SECTIONS = nil, section_flags(options.sections)

  local folder = cli.scratch()
  files.write(
    folder .. "/hpccinf.txt",
    hpl_dat.render(options, "make bench") .. hpl_dat.ptrans_lines()
  )
  bench.exec(launch_line(cpus, preload), { cwd = folder, env = env })
  local output, summary = assert(files.read(folder .. "/hpccoutf.txt")), {}
  refuse_failures(output, options.sections)
  for key, value in output:match("Begin of Summary.*"):gmatch("\n([%w_]+)=(%S+)") do
    summary[key] = tonumber(value) or value
  end
  return summary, output
end

return hpcc
