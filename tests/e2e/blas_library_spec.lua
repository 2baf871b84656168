-- libflopsmith_blas.so inside other people's programs.
local cli = require("tests.support.cli")
local files = require("support.files")
local gemm = require("search.benchmarks.gemm.c")
local hpcc = require("tests.support.hpcc")
local tables = require("support.tables")

local SYSTEM = "/usr/lib/" .. hpcc.machine.architecture .. "-linux-gnu"
local NETLIB, OPENBLAS = SYSTEM .. "/blas", SYSTEM .. "/openblas-openmp"
local ON_OPENBLAS = { OPENBLAS .. "/libopenblas.so.0", "-Wl,-rpath," .. OPENBLAS }

local function need(path, package)
  if not (files.kind(path) or files.which(path)) then
    pending(package .. " is not installed")
  end
end

local libraries = {}

local function library(cc, element)
  local key, goal = cc .. (element or "double"), { type = element or "double", mode = "node" }
  if not libraries[key] then
    local target = hpcc.target(gemm, goal)
    local config = hpcc.config(gemm, target, { isa = "portable" })
    libraries[key] = hpcc.compile(gemm, target, config, { cc = cc, flags = { "-O1" } })
  end
  return libraries[key]
end

local function program(source, links, cc)
  local path = cli.scratch() .. "/program"
  cli.succeed(tables.join({ cc or "cc", source, "-o", path }, links))
  return path
end

--- Runs a program of tests/cases/blas that is linked with OpenBLAS.
local function preloaded(case, cc, env)
  need(ON_OPENBLAS[1], "libopenblas0-openmp")
  need(cc, cc)
  local path = program("tests/cases/blas/" .. case .. ".c", ON_OPENBLAS)
  return cli.exec({ path }, { env = tables.merge(env or {}, { LD_PRELOAD = library(cc) }) })
end

describe("the BLAS library #heavy", function()
  for letter, element in pairs({ d = "double", s = "float" }) do
    for _, under in ipairs({ NETLIB, OPENBLAS }) do
      local function netlib_test(name, input)
        need(NETLIB .. "/" .. name, "libblas-test")
        need(under, "libopenblas0-openmp")
        local env = { LD_PRELOAD = library("cc", element), LD_LIBRARY_PATH = under }
        local folder, argv = cli.scratch(), { "sh", "-c", '"$0" <"$1"' }
        argv = tables.join(argv, { NETLIB .. "/" .. name, NETLIB .. "/" .. input })
        local printed = cli.succeed(argv, { cwd = folder, env = env })
        return files.read(("%s/%sblat3.out"):format(folder, letter)) or printed
      end

      it(("passes netlib's tests in %s, over %s"):format(element, files.basename(under)), function()
        local fortran = netlib_test("xblat3" .. letter, letter .. "blat3.in")
        assert.matches("GEMM +PASSED THE TESTS OF ERROR%-EXITS", fortran)
        assert.matches("GEMM +PASSED THE COMPUTATIONAL TESTS", fortran)
        local c = netlib_test("x" .. letter .. "cblat3", letter .. "in3")
        assert.matches("gemm +PASSED THE TESTS OF ERROR%-EXITS", c)
        assert.matches("gemm +PASSED THE COLUMN%-MAJOR", c)
        assert.matches("gemm +PASSED THE ROW%-MAJOR", c)
        -- OpenBLAS fails some of the tests of its own routines.
        if under == NETLIB then
          assert.not_matches("%*%*%*%*", fortran .. c)
        end
      end)
    end
  end

  it("scales C where a side is empty, and its leading dimension 0", function()
    assert.equal("0\n", preloaded("empty-side", "cc").stdout)
  end)

  it("gives a bad argument to the program's own handler", function()
    local outcome = preloaded("own-handler", "cc")
    assert.same({ 3, "handler: argument 13 of DGEMM \n" }, { outcome.code, outcome.stdout })
  end)

  it("names a bad argument of a row-major call as the caller counts it", function()
    local source =
      cli.replaced(files.read("tests/cases/blas/empty-side.c"), "(102, 111", "(101, 111")
    local path = cli.tree({ ["ldb.c"] = source }) .. "/ldb.c"
    local alone = cli.exec({ program(path, { library("cc") }) })
    assert.same({ "7\n", "cblas_dgemm: argument 11 is invalid\n" }, { alone.stdout, alone.stderr })
    need(NETLIB .. "/libblas.so.3", "libblas3")
    local on_netlib = program(path, { NETLIB .. "/libblas.so.3", "-Wl,-rpath," .. NETLIB })
    local env = { LD_PRELOAD = library("cc") }
    assert.equal(cli.exec({ on_netlib }).stderr, cli.exec({ on_netlib }, { env = env }).stderr)
  end)

  for _, cc in ipairs({ "cc", "clang" }) do
    it("computes in a forked child, when built by " .. cc, function()
      local outcome = preloaded("after-fork", cc, { OMP_NUM_THREADS = "2" })
      assert.equal("the child finished\n", outcome.stdout)
    end)
  end

  describe("beside another OpenMP runtime", function()
    local cores = hpcc.machine.cores
    local BOUND = { OMP_NUM_THREADS = "2", OMP_PLACES = "cores" }
    if cores < 2 or not files.which("clang") then
      return pending(cores < 2 and "this machine has one core" or "clang is not installed")
    end

    for _, case in ipairs({ { { OMP_PROC_BIND = "true" }, cores }, { BOUND, 2 } }) do
      it("has a thread on each core, with " .. tables.describe(case[1]), function()
        local masks = cli.lines(preloaded("two-runtimes", "clang", case[1]).stdout)
        assert.is_true(#tables.distinct(masks) >= case[2], table.concat(masks, "\n"))
      end)
    end

    for own, programs in pairs({ cc = "clang", clang = "cc" }) do
      it(("built by %s, obeys a program built by %s"):format(own, programs), function()
        need(NETLIB .. "/libblas.so.3", "libblas3")
        local links =
          { "-D_GNU_SOURCE", "-fopenmp", NETLIB .. "/libblas.so.3", "-Wl,-rpath," .. NETLIB }
        local path = program("tests/support/openmp_program.c", links, programs)
        local env = tables.merge(BOUND, { LD_PRELOAD = library(own) })
        assert.equal("2 0 0\n", cli.succeed({ path }, { env = env }))
      end)
    end
  end)
end)
