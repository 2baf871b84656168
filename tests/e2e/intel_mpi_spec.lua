-- Intel MPI, from conda-forge. It shares MPICH's ABI, so MPICH's header serves.
local cli = require("tests.support.cli")
local files = require("support.files")
local launchers = require("generator.launchers")
local launching = require("tests.support.launching")
local nodes = require("tests.support.nodes")
local tables = require("support.tables")

local ROOT = files.absolute(files.dirname(files.dirname(cli.program)) .. "/tools/impi")
local TWO_RANKS, MASK = launching.TWO_RANKS, launching.MASK

describe("Intel MPI #heavy", function()
  if cli.succeed({ "uname", "-m" }) ~= "x86_64\n" then
    return pending("this machine is no x86")
  elseif not (files.kind(ROOT .. "/bin/mpirun") and files.which("mpicc.mpich")) then
    return pending("needs MPICH's header, and impi_rt, which scripts/setup.sh extras installs")
  end
  local launcher = tables.merge(launchers.described("mpich"), { argv = { ROOT .. "/bin/mpirun" } })
  local env = {
    I_MPI_ROOT = ROOT,
    PATH = ROOT .. "/bin:" .. os.getenv("PATH"),
    FI_PROVIDER_PATH = ROOT .. "/lib",
  }
  local size = cli.scratch() .. "/size"
  cli.succeed({ "mpicc.mpich", "-c", "runtime/probes/mpi_size.c", "-o", size .. ".o" })
  cli.succeed({
    "cc",
    size .. ".o",
    ROOT .. "/lib/libmpi.so",
    "-Wl,-rpath," .. ROOT .. "/lib",
    "-o",
    size,
  })

  it("leaves its ranks all CPUs", function()
    local argv = { "sh", "-c", "echo " .. MASK }
    local all = cli.lines(cli.succeed(argv))[1]
    local job = launchers.ranks(launcher, { per_node = 2 }, argv)
    assert.same({ all, all }, launching.lines(launching.run(job, { env = env })))
  end)

  it("gives each host its share of one job", function()
    local apart = nodes.in_namespaces()
    if not apart then
      return pending("this machine lets us make no network namespace")
    end
    finally(apart.stop)
    local options = tables.merge(apart.options, { env = tables.merge(apart.env, env) })
    local binary = cli.script(('echo "$NODE $PMI_RANK %s $(%s)"'):format(MASK, size))
    local how = { launcher = launcher, hosts = apart.hosts, binary = binary, network = "tcp" }
    how.ranks = { TWO_RANKS[2] }
    local line = ("%%s %%d %d size 2"):format(TWO_RANKS[2].cpus[1])
    local expected = { line:format("node1", 0), line:format("node2", 1) }
    assert.same(expected, launching.lines(launching.trial(how, options)))
  end)
end)
