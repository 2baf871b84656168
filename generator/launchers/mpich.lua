-- Hydra, the mpirun of MPICH and of the MPIs made from it.

---@type LaunchStyle
return {
  program = "mpirun",
  rank = "${PMI_RANK-0}",
  local_rank = "${MPI_LOCALRANKID-0}",
  words = function(_, shape)
    return { "-np", tostring(shape.nodes * shape.per_node) }
  end,
  unbound = { "-bind-to", "none" },
  on_hosts = function(hosts, per_node)
    return { "-hosts", table.concat(hosts, ","), "-ppn", tostring(per_node) }
  end,
  host_suffix = function(per_node)
    return ":" .. per_node
  end,
  on_listed = "-f /dev/fd/3",
}
