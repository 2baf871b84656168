-- Hydra, the mpirun of MPICH and of the MPIs made from it, Intel's among them.
local slurm = require("generator.launchers.slurm")
local tables = require("support.tables")

---@type LaunchStyle
return {
  program = "mpirun",
  rank = "${PMI_RANK-0}",
  local_rank = "${MPI_LOCALRANKID-0}",
  words = function(launcher, shape)
    -- Intel's ignores the counts in a file of hosts, and answers -bind-to with a warning.
    local is_left = shape.threads or launcher.version:find("^Intel")
    return tables.join(
      { "-np", tostring(shape.nodes * shape.per_node), "-ppn", tostring(shape.per_node) },
      is_left and {} or { "-bind-to", "none" }
    )
  end,
  unbound = {},
  on_hosts = function(hosts)
    return { "-hosts", table.concat(hosts, ",") }
  end,
  on_listed = "-f /dev/fd/3",
  no_ipv6 = "this mpirun cuts an IPv6 address at its first colon; list the hosts by name",
  cleared = slurm.cleared,
}
