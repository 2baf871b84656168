local cli = require("tests.support.cli")
local limits = require("search.machine.limits")

local GIB = 1 << 30
local V2_MOUNT = "30 20 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"

--- The limits on a system of 64 GiB, 48 of them available, that has these files.
local function limits_with(tree)
  tree["proc/meminfo"] = "MemTotal: 67108864 kB\nMemFree: 1 kB\nMemAvailable: 50331648 kB\n"
  return limits.read(cli.tree(tree))
end

describe("a job's limits", function()
  it("are the machine's without control groups", function()
    assert.same({ memory_bytes = 64 * GIB, memory_available_bytes = 48 * GIB }, limits_with({}))
  end)

  it("are the tightest among version 2 ancestors, with file cache counted as free", function()
    local found = limits_with({
      ["proc/self/cgroup"] = "0::/slurm/job/step\n",
      ["proc/self/mountinfo"] = V2_MOUNT,
      ["cg/slurm/cpu.max"] = "250000 100000\n",
      ["cg/slurm/job/cpu.max"] = "200000 50000\n",
      ["cg/slurm/job/memory.max"] = 8 * GIB,
      ["cg/slurm/job/memory.current"] = 5 * GIB,
      ["cg/slurm/job/memory.stat"] = ("inactive_file %d\nactive_file %d\n"):format(2 * GIB, GIB),
      ["cg/slurm/job/step/cpu.max"] = "max 100000\n",
      ["cg/slurm/job/step/memory.max"] = "max\n",
      ["cg/slurm/other/memory.max"] = GIB,
    })
    assert.same(
      { cpu_quota = 2.5, memory_bytes = 8 * GIB, memory_available_bytes = 6 * GIB },
      found
    )
  end)

  it("include memory.high at the root of a container's namespace", function()
    local found = limits_with({
      ["proc/self/cgroup"] = "0::/\n",
      ["proc/self/mountinfo"] = V2_MOUNT,
      ["cg/memory.max"] = "max\n",
      ["cg/memory.high"] = 2 * GIB,
    })
    assert.equal(2 * GIB, found.memory_bytes)
  end)

  it("come from version 1 when both are mounted, below a container's mount root", function()
    local found = limits_with({
      ["proc/self/cgroup"] = "5:cpuset:/\n4:memory:/pod/a b/job\n3:cpu,cpuacct:/pod/a b\n0::/\n",
      ["proc/self/mountinfo"] = V2_MOUNT
        .. "31 20 0:27 / /v1/cpuset rw - cgroup cgroup rw,cpuset\n"
        .. "32 20 0:28 /pod/a\\040b /v1/cpu\\040acct ro - cgroup cgroup rw,cpu,cpuacct\n"
        .. "33 20 0:29 /pod/a /v1/neighbour ro - cgroup cgroup rw,memory\n"
        .. "34 20 0:29 /pod/a\\040b /v1/memory ro - cgroup cgroup rw,memory\n",
      ["v1/cpu acct/cpu.cfs_quota_us"] = "50000\n",
      ["v1/cpu acct/cpu.cfs_period_us"] = "100000\n",
      ["v1/neighbour/memory.limit_in_bytes"] = GIB,
      ["v1/memory/job/memory.limit_in_bytes"] = 4 * GIB,
      ["v1/memory/job/memory.usage_in_bytes"] = 3 * GIB,
      ["v1/memory/job/memory.stat"] = ("inactive_file 5\ntotal_inactive_file %d\n"):format(GIB),
    })
    assert.same(
      { cpu_quota = 0.5, memory_bytes = 4 * GIB, memory_available_bytes = 2 * GIB },
      found
    )
  end)

  it("include a hidden version 1 ancestor's, and none that says unlimited", function()
    local found = limits_with({
      ["proc/self/cgroup"] = "4:cpu,memory:/elsewhere\n",
      ["proc/self/mountinfo"] = "34 20 0:29 /box /v1 ro - cgroup cgroup rw,cpu,memory\n",
      ["v1/cpu.cfs_quota_us"] = "-1\n",
      ["v1/cpu.cfs_period_us"] = "100000\n",
      ["v1/memory.limit_in_bytes"] = "9223372036854771712\n",
      ["v1/memory.stat"] = ("hierarchical_memory_limit %d\n"):format(3 * GIB),
    })
    assert.same({ memory_bytes = 3 * GIB, memory_available_bytes = 3 * GIB }, found)
  end)
end)
