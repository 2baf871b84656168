local cli = require("tests.support.cli")
local files = require("support.files")
local flux = require("tests.support.flux")
local hpl_script = require("search.benchmarks.hpl.launch.script")
local json = require("support.json")
local launch = require("search.benchmarks.hpl.launch")
local launchers = require("generator.launchers")
local launching = require("tests.support.launching")
local sites = require("search.machine.sites")
local slurm = require("tests.support.slurm")
local tables = require("support.tables")

local TWO_RANKS, MASK = launching.TWO_RANKS, launching.MASK
local first, last = TWO_RANKS[1].cpus[1], TWO_RANKS[2].cpus[1]

local function probe(code, ...)
  return { "lua5.4", "tests/support/in_allocation.lua", code, ... }
end

local function decoded(outcome)
  return json.decode(outcome.stdout) or error(outcome.stdout .. outcome.stderr)
end

local function allocation(env, ...)
  return decoded(cli.exec(probe("return ...", ...), { env = env }))
end

local function hostfile(text)
  local path = cli.scratch() .. "/hosts"
  files.write(path, text)
  return path
end

describe("an allocation", function()
  it("is this machine alone without a scheduler, even without mpirun", function()
    local found = allocation({ MPIRUN = "/absent/mpirun" })
    assert.same({ 1 }, { found.nodes, found.hosts, found.launcher })
  end)

  it("may be a hostfile or the node file of PBS", function()
    local path = hostfile("rack-01\nrack-01\nrack-02\n")
    for _, found in ipairs({
      allocation({ PBS_NODEFILE = path }),
      allocation({}, "--hostfile=" .. path),
    }) do
      assert.same({ "rack", 2, { "rack-01", "rack-02" } }, { found.name, found.nodes, found.hosts })
    end
  end)

  it("refuses what is not there", function()
    local job = { PBS_NODEFILE = hostfile("a\nb\n") }
    assert.matches("needs an allocation .* or %-%-hostfile", allocation({}, "--nodes=2").failure)
    assert.matches("more than the 2 at hand", allocation(job, "--nodes=3").failure)
    assert.matches("salloc or sbatch", allocation(job, "--launcher=Slurm").failure)
    assert.matches('did you mean "flux"', allocation(job, "--launcher=flx").failure)
    assert.matches("No such file", allocation({}, "--hostfile=/absent").failure)
    local stranger = "--hostfile=" .. hostfile("a.example\nc\n")
    assert.matches("names c, which is not a node of this job", allocation(job, stranger).failure)
  end)
end)

describe("a Slurm job, by stand-ins", function()
  local function job(row, env)
    local folder = cli.scratch()
    for name, body in pairs({
      srun = "",
      squeue = "echo " .. row,
      sinfo = "printf '%s 64 262144\\n' n1 n1 n2",
    }) do
      files.write(folder .. "/" .. name, "#!/bin/sh\n" .. body .. "\n", "755")
    end
    local usual = { SLURM_JOB_ID = "1", SLURM_JOB_NODELIST = "n[1-2]", SLURM_MPI_TYPE = "pmix" }
    return tables.merge(usual, { PATH = folder .. ":" .. os.getenv("PATH") }, env or {})
  end

  it("is told when it holds only a part of its nodes", function()
    local warning = allocation(job("OK cpu=2,mem=4G,node=2")).warnings[1]
    assert.matches(
      "only 2 of the 128 CPUs and 4 GiB of the 512 GiB .*%-%-exclusive %-%-mem=0",
      warning
    )
    warning = allocation(job("NO cpu=128,mem=2048M,node=2")).warnings[1]
    assert.matches("only 2 GiB of the 512 GiB", warning)
    assert.same({}, allocation(job("OK cpu=128,mem=0.49T,node=2")).warnings)
    assert.same({}, allocation(job("NO cpu=112,node=2")).warnings)
  end)

  it("starts its ranks with the mpirun that MPIRUN names", function()
    local env = job("NO cpu=128", { MPIRUN = cli.script("echo 'Intel(R) MPI Library'") })
    assert.same({ env.MPIRUN }, allocation(env).launcher.argv)
    assert.equal("slurm", allocation(env, "--launcher=slurm").launcher.kind)
  end)
end)

describe("Flux, as a stand-in", function()
  it("gives the hosts and the time, also inside a job of Slurm", function()
    local instance = flux.start({ hosts = { "tuo1", "tuo2" }, seconds_left = 3000 })
    local found =
      allocation(tables.merge(instance.env, { SLURM_JOB_ID = "1", SLURM_JOB_NODELIST = "x" }))
    assert.same({ "flux", "tuo", 3000 }, { found.launcher.kind, found.name, found.seconds_left })
    assert.same({ "tuo1", "tuo2" }, found.hosts)
    assert.is_nil(allocation(flux.start({ hosts = { "a" } }).env).seconds_left)
  end)

  it("is tried with its default, then with PMIx, and else left to mpirun", function()
    local function needing(pmi, ...)
      local instance = flux.start({ hosts = { "tuo1" } })
      return allocation(tables.merge(instance.env, { NEEDED_PMI = pmi }), ...)
    end
    assert.is_nil(needing("simple").launcher.mpi)
    local words = launchers.words(needing("pmix").launcher, { nodes = 1, per_node = 2 })
    assert.truthy(tables.index(words, "--setopt=pmi=pmix"))
    local found = needing("other")
    assert.is_false(launchers.is_scheduler(found.launcher.kind))
    assert.matches("^flux cannot start this MPI .*did not find each other", found.warnings[1])
    assert.matches("add flux%-pmix", needing("other", "--launcher=flux").failure)
  end)

  it("is asked for PMIx by a planned script, where it has that and the binary needs it", function()
    local binary = cli.scratch() .. "/xhpl"
    files.write(binary, files.read("/bin/true") .. "ompi_mpi_comm_world", "755")
    for pmi, is_asked in pairs({ pmix = true, simple = false }) do
      local instance = flux.start({ hosts = { "tuo1" } })
      local how = { launcher = launchers.described("flux"), ranks = TWO_RANKS, binary = binary }
      launching.lines(
        launching.trial(how, { env = tables.merge(instance.env, { NEEDED_PMI = pmi }) })
      )
      assert.equal(is_asked, table.remove(instance.calls()):find("pmi=pmix") ~= nil)
    end
  end)

  it("leaves the binding to us, on the nodes of a later allocation", function()
    local instance = flux.start({ hosts = { "new1", "new2", "new3" } })
    local folder = cli.scratch()
    files.write(folder .. "/HPL.dat", "")
    files.write(
      folder .. "/run-hpl.sh",
      hpl_script.render({
        launcher = launchers.described("flux"),
        hosts = { "old1", "new3" },
        exclude = { "new1" },
        ranks = TWO_RANKS,
        binary = cli.script("echo $FLUX_TASK_RANK " .. MASK),
      })
    )
    local outcome = cli.exec({ "sh", folder .. "/run-hpl.sh" }, instance)
    assert.same(
      { "0 " .. first, "1 " .. last, "2 " .. first, "3 " .. last },
      launching.lines(outcome)
    )
    local call = table.remove(instance.calls())
    assert.matches("^flux run %-N2 %-n4 %-%-exclusive %-%-setopt=mpibind=off ", call)
    assert.matches(" --requires=host:new3,new2 ", call, 1, true)
  end)

  describe("on Tuolumne", function()
    local site = sites.load("tuolumne")
    local function trial(masks)
      local instance = flux.start({ hosts = { "tuo1" } })
      local outcome = launching.trial({
        launcher = launchers.described("flux", site),
        site = site,
        ranks = { { cpus = { 1001 } }, { cpus = { 1002 } } },
        binary = cli.script("echo $HSA_XNACK $OMP_NUM_THREADS " .. MASK),
      }, { env = tables.merge(instance.env, { MASKS = masks, OMP_NUM_THREADS = "9" }) })
      return outcome, instance.calls()
    end

    it("loads the modules, and only reads back what mpibind did", function()
      if first == last then
        return pending("this machine has one core")
      end
      local outcome, calls = trial(last .. " " .. first)
      assert.equal(("1 1 %d\n1 1 %d\n"):format(last, first), outcome.stdout)
      assert.matches("Bound: rank 0 host %S+ cpus " .. last, outcome.stderr)
      assert.same({ "module reset", "module load PrgEnv-amd" }, tables.first(calls, 2))
      local line = "flux run -N1 -n2 --exclusive --setopt=mpibind=verbose:1 "
      assert.equal(line, calls[#calls]:sub(1, #line))
    end)

    it("reports ranks that it left unbound, or on the same CPUs", function()
      for _, masks in ipairs({ "", first .. " " .. first }) do
        local verdict = launch.verdict({}, trial(masks), 60, {})
        assert.equal("wrong", verdict.status)
        assert.matches("binding failed: the site", verdict.log)
      end
    end)
  end)
end)

describe("run-hpl.sh for many nodes", function()
  local many = tables.map(tables.range(1, 10000), function(number)
    return ("node%05d"):format(number)
  end)

  it("stays small, and hands every host to the launcher", function()
    local counter = cli.script("sort -u /dev/fd/3 | grep -c '^node.* slots=2$'")
    local launcher = tables.merge(launchers.described("mpirun"), { argv = { counter } })
    local how = { launcher = launcher, hosts = many, ranks = TWO_RANKS, binary = counter }
    assert.is_true(#hpl_script.render(how) < 25000)
    assert.same({ "10000" }, launching.lines(launching.trial(how)))
  end)

  it("keeps names as text, and is clean under shellcheck for every launcher", function()
    if not files.which("shellcheck") then
      return pending("shellcheck is not installed")
    end
    local folder, hostile = cli.scratch(), "a'$(touch${IFS}run)\"`touch${IFS}run`"
    local other =
      { hosts = { "b" }, ranks = TWO_RANKS, binary = "./kind 2/xhpl", env = { A = "1" } }
    local variants = {
      { nodes = 10000, site = sites.load("epyc") },
      { nodes = 2, exclude = { hostile }, site = sites.load("tuolumne") },
      { hosts = { hostile }, others = { other }, ranks = { { cpus = { 0, 1 }, numa = { 0, 1 } } } },
    }
    for _, kind in ipairs({ "openmpi", "mpich", "slurm", "flux" }) do
      for index, variant in ipairs(variants) do
        local how =
          tables.merge({ launcher = launchers.described(kind), ranks = TWO_RANKS }, variant)
        files.write(("%s/%s%d.sh"):format(folder, kind, index), hpl_script.render(how))
      end
    end
    -- That one warns of a $ in single quotes, which is just what is wanted.
    local argv = tables.join({ "shellcheck", "--exclude=SC2016" }, files.list(folder))
    local outcome = cli.exec(argv, { cwd = folder })
    assert.equal(0, outcome.code, outcome.stdout)
    assert.matches("is missing", cli.exec({ "sh", "openmpi3.sh" }, { cwd = folder }).stderr)
    assert.is_nil(files.kind(folder .. "/run"))
  end)
end)

describe("Slurm #heavy", function()
  local obstacle, cluster = slurm.obstacle(), nil
  if obstacle then
    return pending(obstacle)
  end
  lazy_setup(function()
    cluster = slurm.start()
  end)
  lazy_teardown(function()
    cluster.stop()
  end)

  local PRELUDE = [[
    local found = ...
    local launch = require("search.benchmarks.hpl.launch")
    local launching = require("tests.support.launching")
    local function trial(cpus, body, timeout)
      local ranks = { { cpus = { cpus[1] } }, { cpus = { cpus[2] } } }
      local how = { launcher = found.launcher, hosts = found.hosts, ranks = ranks }
      how.binary = require("tests.support.cli").script(body)
      return launching.trial(how, { timeout = timeout })
    end
  ]]

  local function in_job(code, env)
    local salloc = { "salloc", "--quiet", "--nodes=2", "--time=10" }
    return decoded(cluster.exec(tables.join(salloc, probe(PRELUDE .. code)), { env = env }))
  end

  it("gives the hosts, the time and a way to start MPI, and leaves the binding to us", function()
    local body = ('echo "$SLURM_PROCID $SLURMD_NODENAME %s"'):format(MASK)
    local code = "return { found, launching.lines(trial({ %d, %d }, %q)) }"
    local found, lines = table.unpack(in_job(code:format(last, first, body)))
    assert.same({ "testbed", { "node1", "node2" } }, { found.name, found.hosts })
    assert.same({ "slurm", "pmix" }, { found.launcher.kind, found.launcher.mpi })
    assert.is_true(found.seconds_left > 400 and found.seconds_left <= 600)
    local expected = { "0 node1 " .. last, "1 node1 " .. first, "2 node2 " .. last }
    assert.same(tables.join(expected, { "3 node2 " .. first }), lines)
  end)

  it("starts steps whatever the job exported of GPUs and memory", function()
    local asked = { SLURM_GPUS = "8", SLURM_GPUS_PER_TASK = "1", SLURM_NTASKS_PER_GPU = "1" }
    asked.SLURM_MEM_PER_CPU, asked.SLURM_MEM_PER_NODE = "99999", "99999"
    local code = "return { found, launching.lines(trial({ %d, %d }, 'hostname')) }"
    local found, lines = table.unpack(in_job(code:format(first, last), asked))
    assert.same({ "pmix", {} }, { found.launcher.mpi, found.warnings })
    assert.same({ "node1", "node1", "node2", "node2" }, lines)
  end)

  it("is left to mpirun where srun cannot start this MPI", function()
    local folder = cli.scratch()
    local without_pmix = '#!/bin/sh\n[ "$1" = --mpi=list ] || exec %s "$@"\n'
    files.write(folder .. "/srun", without_pmix:format(files.which("srun")), "755")
    local code = "return { found, launching.lines(trial({ %d, %d }, 'hostname')) }"
    local env = { PATH = folder .. ":" .. os.getenv("PATH"), OMPI_MCA_oob_tcp_if_include = "lo" }
    local found, lines = table.unpack(in_job(code:format(first, last), env))
    assert.equal("openmpi", found.launcher.kind)
    assert.matches("srun cannot start this MPI", found.warnings[1])
    assert.same({ "node1", "node1", "node2", "node2" }, lines)
  end)

  -- Ranks are children of slurmd, so only the launcher can reach them.
  local function after_fault(fault, timeout)
    local pids = cli.scratch()
    local body = ([[
      cd %s; touch $$; [ "$SLURM_PROCID" = 3 ] || exec sleep 600
      until [ "$(ls | wc -l)" = 4 ]; do sleep 0.05; done; %s]]):format(pids, fault)
    local code = [[
      local status = launch.verdict({}, trial({ %d, %d }, %q, %d), %d, {}).status
      local left = launching.survivors(%q)
      return { status, #left }]]
    local result =
      in_job(code:format(first, last, body, timeout, timeout, pids), { SLURM_MPI_TYPE = "none" })
    assert.equal(4, #files.list(pids))
    return result
  end

  it("ends a trial in which a rank dies, and leaves no process", function()
    assert.same({ "crash", 0 }, after_fault("kill -SEGV $$", 60))
  end)

  it("ends a trial in which a node stops answering, and leaves no process", function()
    local freeze = "kill -STOP $(ps -o ppid= -p $PPID); exec sleep 600"
    assert.same({ "timeout", 0 }, after_fault(freeze, 15))
  end)
end)
