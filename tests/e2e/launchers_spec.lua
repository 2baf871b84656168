local cli = require("tests.support.cli")
local detect = require("search.machine.detect")
local files = require("support.files")
local generate = require("search.benchmarks.hpl.builtin.recipes")
local host = require("host")
local hpl_log = require("search.benchmarks.hpl.log")
local launch = require("search.benchmarks.hpl.launch")
local launchers = require("generator.launchers")
local launching = require("tests.support.launching")
local nodes = require("tests.support.nodes")
local solver_log = require("search.benchmarks.hpl.log.solver")
local tables = require("support.tables")
local toolchain = require("generator.toolchain")

local mpirun = toolchain.find("mpirun")
local TWO_RANKS, MASK = launching.TWO_RANKS, launching.MASK
local first, last = TWO_RANKS[1].cpus[1], TWO_RANKS[2].cpus[1]

local function build_solver()
  local folder, cc = cli.scratch(), toolchain.find("cc")
  files.write(folder .. "/update.c", generate.update_recipe({ kernel = "blis" }, cc).source)
  local argv = { "mpicc", "-fopenmp", "update.c", host.lib_dir .. "/libxhpl.a", "-o", "xhpl" }
  local outcome = cli.exec(tables.join(argv, { "-lblis", "-lhwloc", "-lm" }), { cwd = folder })
  assert.equal(0, outcome.code, outcome.stderr)
  return folder .. "/xhpl"
end

describe("Open MPI on several hosts", function()
  if not mpirun.version:find("Open MPI%) 4") then
    return pending("this machine lacks Open MPI 4, and 5 joins no daemons over loopback")
  end
  local cluster = nodes.start({ count = 3 })

  local function trial(how, options)
    local usual = { launcher = mpirun, hosts = { "node1", "node2" }, ranks = TWO_RANKS }
    return launching.trial(tables.merge(usual, how), tables.merge(cluster.options, options or {}))
  end

  it("solves over TCP between two network namespaces #heavy", function()
    local apart = nodes.in_namespaces()
    if not apart then
      return pending("this machine lets us make no network namespace")
    end
    finally(apart.stop)
    local options = tables.merge(apart.options, { dat = { n = 600, nb = 60, p = 2, q = 1 } })
    local how = { binary = build_solver(), ranks = { TWO_RANKS[2] }, network = "tcp" }
    local outcome = trial(how, options)
    assert.equal(0, outcome.code, outcome.stderr)
    assert.is_true(hpl_log.parse(outcome.stdout).results[1].passed)
    assert.same(apart.hosts, tables.field(solver_log.parse(outcome.stdout).bindings, "host"))
    -- Half of the matrix's upper triangle, at least, must have crossed the wire.
    local counted = apart.within(2, { "cat", "/sys/class/net/wire/statistics/rx_bytes" })
    assert.is_true(tonumber(counted.stdout) > 8 * 600 * 600 / 4)
  end)

  it("gives each kind of node its own CPUs, binary and variables", function()
    local function show(name)
      return cli.script(('echo "$NODE %s $KIND %s $OMPI_MCA_smsc $1"'):format(name, MASK))
    end
    local other = { hosts = { "node1" }, ranks = { TWO_RANKS[2] }, binary = show("b") }
    local outcome = trial({
      hosts = { "node3", "node1", "node2" },
      ranks = { TWO_RANKS[1] },
      binary = show("a"),
      env = { KIND = "usual" },
      transport = "cma",
      arguments = { "it's $one" },
      others = { tables.merge(other, { env = { KIND = "odd" } }) },
    })
    assert.same({
      ("node1 b odd %d cma it's $one"):format(last),
      ("node2 a usual %d cma it's $one"):format(first),
      ("node3 a usual %d cma it's $one"):format(first),
    }, launching.lines(outcome))
  end)

  it("runs the same script on other hosts later, but never on an excluded one", function()
    local binary = cli.script(('echo "$NODE %s"'):format(MASK))
    local how = { hosts = { "old1", "old2" }, exclude = { "node2" }, binary = binary }
    local outcome, folder = trial(how)
    assert.matches("Could not resolve hostname old", outcome.stderr)

    local function rerun(hostfile)
      files.write(folder .. "/later", hostfile)
      local env = tables.merge(cluster.env, { HPL_HOSTFILE = "later" })
      return cli.exec({ "sh", "run-hpl.sh" }, { cwd = folder, env = env })
    end
    local expected = { "node1 " .. first, "node1 " .. last, "node3 " .. first, "node3 " .. last }
    table.sort(expected)
    assert.same(
      expected,
      launching.lines(rerun("\239\187\191#new\r\nnode[1-2] slots=1\r\nnode3:9"))
    )
    assert.equal("run-hpl.sh: it needs 2 usable nodes, and found 1\n", rerun("node[1-2]").stderr)
    assert.matches("starts with a dash", rerun("node1\n-oProxyCommand\n").stderr)
  end)

  it("runs a plain process on a host, with its folder, variables and exit status", function()
    local command = launchers.on_host(mpirun, "node2", {
      argv = { "sh", "-c", 'echo "$NODE $PWD $SET ${HOME-unset} ${PMIX_RANK-plain}"; exit 7' },
      env = { SET = "a 'b' $c", HOME = false },
      cwd = cluster.folder,
    })
    local outcome = launching.run(command, cluster.options)
    local expected = ("node2 %s a 'b' $c unset plain\n"):format(cluster.folder)
    assert.same({ 7, expected }, { outcome.code, outcome.stdout })
  end)

  it("sends a job's variables to every host, and leaves the network open", function()
    local job = { hosts = { "node2", "node3" }, per_node = 1, env = { SENT = "x y" } }
    local argv = { "sh", "-c", 'echo "$NODE $SENT"; exec "$0"', host.lib_dir .. "/mpi_size" }
    local command = launchers.ranks(mpirun, job, argv)
    assert.is_nil(command.env.OMPI_MCA_btl)
    local lines = launching.lines(launching.run(command, cluster.options))
    assert.same({ "node2 x y", "node3 x y", "size 2", "size 2" }, lines)
  end)

  it("ends a trial in which a rank dies, and leaves no process", function()
    local pids = cli.scratch()
    local binary = cli.script(([[
      trap '' TERM; cd %s; touch $$
      [ "$OMPI_COMM_WORLD_RANK" = 3 ] || exec sleep 600
      until [ "$(ls | wc -l)" = 4 ]; do sleep 0.05; done; kill -SEGV $$]]):format(pids))
    local outcome = trial({ binary = binary })
    assert.equal("crash", launch.verdict({}, outcome, 60, {}).status)
    assert.same({ 4, {} }, { #files.list(pids), launching.survivors(pids) })
  end)

  it("reports a rank that did not get its CPUs, and does not run it", function()
    local how = { ranks = { { cpus = { first, 1023 } } }, binary = cli.script("echo ran") }
    local outcome = trial(how)
    local verdict = launch.verdict({}, outcome, 60, {})
    assert.same({ "wrong", "" }, { verdict.status, outcome.stdout })
    assert.matches(("should run on CPUs %d,1023, but has %d"):format(first, first), verdict.log)
  end)

  it("reports threads that read back other CPUs, also on the last node", function()
    local binary = cli.script(([[
      cpus=%s; [ "$OMPI_COMM_WORLD_RANK" != 3 ] || cpus=1023
      echo "Binding: rank $OMPI_COMM_WORLD_RANK host $NODE cpus $cpus numa 0"]]):format(MASK))
    local verdict = launch.verdict({}, trial({ binary = binary }), 60, {})
    assert.equal("wrong", verdict.status)
    assert.matches("rank 3 on node2 should run on CPUs " .. last, verdict.log)
  end)
end)

describe("MPICH #heavy", function()
  it("starts one job on two hosts, each rank on its own CPU", function()
    if not files.which("mpirun.mpich") then
      return pending("MPICH is not installed")
    end
    local hydra = tables.merge(launchers.described("mpich"), { argv = { "mpirun.mpich" } })
    local binary = cli.script(('echo "$PMI_RANK/$PMI_SIZE %s"'):format(MASK))
    local hosts, env = { "127.0.0.2", "127.0.0.3" }, { HYDRA_LAUNCHER = "fork" }
    local how = { launcher = hydra, hosts = hosts, ranks = TWO_RANKS, binary = binary }
    assert.same(
      { "0/4 " .. first, "1/4 " .. last, "2/4 " .. first, "3/4 " .. last },
      launching.lines(launching.trial(how, { env = env }))
    )
    local argv = { "sh", "-c", "echo $PMI_RANK $MPI_LOCALRANKID" }
    local job = launchers.ranks(hydra, { hosts = hosts, per_node = 2 }, argv)
    assert.same({ "0 0", "1 1", "2 0", "3 1" }, launching.lines(launching.run(job, { env = env })))
  end)

  it("is refused by a build for Open MPI, with the remedy", function()
    if not (files.which("mpicc.mpich") and mpirun.kind == "openmpi") then
      return pending("needs both MPICH and Open MPI")
    end
    for name, program in pairs({ MPICC = "mpicc.mpich", MPIRUN = "mpirun.mpich" }) do
      local outcome = cli.run({ "run", "hpl", "--set", "n=200" }, { env = { [name] = program } })
      assert.equal(2, outcome.code)
      assert.matches(
        "built for Open MPI, but " .. program .. " is not .* make MPICC=",
        outcome.stderr
      )
    end
  end)
end)

describe("a launcher that must be stopped", function()
  it("is asked once, and then interrupted twice, as Flux needs", function()
    local folder = cli.scratch()
    local stubborn = cli.script([[
      trap 'echo TERM >>log' TERM; trap 'echo INT >>log; [ -z "$again" ] || exit; again=1' INT
      touch log; while :; do sleep 0.01; done]])
    local command = { argv = { stubborn }, cwd = folder, timeout = 60, grace = launchers.GRACE }
    pcall(host.run, { command }, 1, function()
      assert(not files.kind(folder .. "/log"))
    end)
    assert.equal("TERM\nINT\nINT\n", files.read(folder .. "/log"))
  end)
end)

describe("a rank's memory", function()
  it("is bound for any binary, where numactl is installed", function()
    local numa = detect().layouts[1].ranks[1].numa
    if not files.which("numactl") then
      return pending("numactl is not installed")
    elseif cli.exec({ "numactl", "-p", numa[1], "true" }).code ~= 0 then
      return pending("this machine does not let memory be bound")
    end
    local binary = cli.script("head -n 1 /proc/self/numa_maps | cut -d ' ' -f 2")
    local how =
      { launcher = mpirun, ranks = { { cpus = { first }, numa = numa } }, binary = binary }
    assert.same({ "prefer:" .. numa[1] }, launching.lines(launching.trial(how)))
  end)
end)
