-- Hydra, the mpirun of MPICH and of the MPIs made from it, Intel's among them.
local slurm = require("generator.launchers.slurm")

---@type LaunchStyle
return {
  program = "mpirun",
  rank = "${PMI_RANK-0}",
  local_rank = "${MPI_LOCALRANKID-0}",
  words = function(_, shape)
    -- Intel's ignores the counts in a file of hosts.
    return { "-np", tostring(shape.nodes * shape.per_node), "-ppn", tostring(shape.per_node) }
  end,
  unbound = { "-bind-to", "none" },
  on_hosts = function(hosts)
    return { "-hosts", table.concat(hosts, ",") }
  end,
  on_listed = "-f /dev/fd/3",
  no_ipv6 = "this mpirun cuts an IPv6 address at its first colon; list the hosts by name",
  cleared = slurm.cleared,
}
