-- srun, of Slurm 20.11 or later.
local host_ranges = require("support.host_ranges")
local tables = require("support.tables")

---@type LaunchStyle
return {
  program = "srun",
  rank = "$SLURM_PROCID",
  local_rank = "$SLURM_LOCALID",
  node = "$SLURMD_NODENAME",
  words = function(launcher, shape)
    return tables.join({
      "--nodes=" .. shape.nodes,
      "--ntasks=" .. shape.nodes * shape.per_node,
      "--ntasks-per-node=" .. shape.per_node,
      "--distribution=block",
      "--kill-on-bad-exit=1",
      "--export=ALL",
      -- The caller may itself be a step, which holds the CPUs.
      "--overlap",
    }, { launcher.mpi and "--mpi=" .. launcher.mpi })
  end,
  unbound = { "--whole", "--overcommit", "--cpu-bind=none" },
  bound = function(threads)
    return { "--cpus-per-task=" .. threads }
  end,
  on_hosts = function(hosts)
    return { "--nodelist=" .. table.concat(host_ranges.compress(hosts), ",") }
  end,
  on_listed = "--nodelist=/dev/fd/3",
  -- What the job asked for must not shape our steps.
  cleared = {
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPU_BIND",
    "SLURM_EXACT",
    "SLURM_HOSTFILE",
    "SLURM_LABELIO",
    "SLURM_MEM_BIND",
    "SLURM_TRES_PER_TASK",
    "SRUN_CPUS_PER_TASK",
  },
}
