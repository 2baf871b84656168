local cli = require("tests.support.cli")
local external = require("tests.support.external_hpl")
local files = require("support.files")
local hpl_dat = require("search.benchmarks.hpl.dat")
local hpl_script = require("search.benchmarks.hpl.launch.script")
local launching = require("tests.support.launching")
local tables = require("support.tables")
local toolchain = require("generator.toolchain")

local cpus = cli.json({ "machine" }).layouts[5].ranks[1].cpus

local SHOW = [[
#include <sched.h>
#include <stdio.h>
int origin(void) __attribute__((weak));
int main(int argc, char **argv) {
#pragma omp parallel
  printf("cpu %d origin %d %s\n", sched_getcpu(), origin ? origin() : 0, argv[argc - 1]);
}
]]

local function compile(path, source, ...)
  files.write(path .. ".c", source)
  local argv = { "cc", "-D_GNU_SOURCE", "-fopenmp", "-fPIC", "-o", path, path .. ".c", ... }
  assert.equal(0, cli.exec(argv).code)
  return path
end

local function awkward_folder()
  local folder = cli.scratch() .. [[/it's a "$folder=`x`"]]
  files.make_directory(folder)
  return folder
end

local function emit(launch)
  local folder = awkward_folder()
  local usual = { launcher = toolchain.find("mpirun"), ranks = { { cpus = cpus } }, env = {} }
  files.write(folder .. "/HPL.dat", hpl_dat.render({ n = 300, nb = 32, p = 1, q = 1 }, "a test"))
  files.write(folder .. "/run-hpl.sh", hpl_script.render(tables.merge(usual, launch)), "755")
  return folder .. "/run-hpl.sh", folder
end

local function one_line_per_cpu(origin)
  local lines = tables.map(cpus, function(cpu)
    return ("cpu %d origin %d an argument"):format(cpu, origin)
  end)
  table.sort(lines)
  return lines
end

describe("run-hpl.sh", function()
  local show = compile(awkward_folder() .. "/show", SHOW)
  local function library(path)
    local source = "#include <omp.h>\nint origin(void) { return 7 + omp_get_level() * 0; }\n"
    return compile(path, source, "-shared")
  end

  it("gives each rank its own core, whatever the environment says", function()
    local ranks = tables.map(cpus, function(cpu)
      return { cpus = { cpu } }
    end)
    local script = emit({ binary = show, ranks = ranks })
    local outcome = cli.exec({ script, "an argument" }, { env = { OMP_NUM_THREADS = "5" } })
    assert.same(one_line_per_cpu(0), launching.lines(outcome))
  end)

  it("preloads a library from any folder, and leaves each thread its own core", function()
    for _, folder in ipairs({ awkward_folder(), cli.scratch() }) do
      local script = emit({ binary = show, preloads = { library(folder .. "/libmine.so") } })
      local outcome = cli.exec({ script, "an argument" }, { env = { HPL_SECONDS = "60" } })
      assert.same(one_line_per_cpu(7), launching.lines(outcome))
      assert.not_matches("libgomp", outcome.stderr)
    end
  end)

  it("leaves a wrapper all its cores under a preload, and keeps the files it writes", function()
    local wrapper = external.script("env -u OMP_NUM_THREADS -u LD_PRELOAD nproc; echo kept >log")
    local script, folder = emit({ binary = wrapper, preloads = { "./kind-2/libmine.so" } })
    files.ensure_directory(folder .. "/kind-2")
    library(folder .. "/kind-2/libmine.so")
    local outcome = cli.exec({ script })
    assert.same({ tostring(#cpus) }, launching.lines(outcome))
    assert.not_matches("cannot be preloaded", outcome.stderr)
    assert.same({ "log" }, files.list(outcome.stderr:match("are in ([^\n]*)")))
  end)

  it("runs the XHPL of the caller's folder, with a warning", function()
    local script = emit({ binary = "/absent/xhpl" })
    local missing = cli.exec({ script })
    assert.same({ 2, "run-hpl.sh: /absent/xhpl is missing\n" }, { missing.code, missing.stderr })
    local options = { cwd = files.dirname(show), env = { XHPL = "./show" } }
    local outcome = cli.exec({ script, "an argument" }, options)
    assert.same(one_line_per_cpu(0), launching.lines(outcome))
    assert.matches("tuned for /absent/xhpl, not for ./show", outcome.stderr, 1, true)
  end)

  it("passes on a wrapper's exit status, and leaves no folder behind", function()
    local script, folder = emit({ binary = external.script("echo log >hpccoutf.txt; exit 5") })
    local outcome = cli.exec({ script })
    assert.same({ 5, "log\n" }, { outcome.code, outcome.stdout })
    assert.same({ "HPL.dat", "run-hpl.sh" }, files.list(folder))
  end)

  it("is clean under shellcheck", function()
    if not files.which("shellcheck") then
      return pending("shellcheck is not installed")
    end
    local preloads = { "./libflopsmith_blas.so", "/my libraries/libblis.so" }
    local full =
      emit({ binary = "/it's/hpcc", preloads = preloads, env = { BLIS_ARCH_TYPE = "3" } })
    local outcome = cli.exec({ "shellcheck", (emit({})), full })
    assert.equal(0, outcome.code, outcome.stdout)
  end)
end)
