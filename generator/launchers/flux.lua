-- flux run, inside the instance that flux alloc or flux batch started.
local host_ranges = require("support.host_ranges")

---@type LaunchStyle
return {
  program = "flux",
  rank = "$FLUX_TASK_RANK",
  local_rank = "$FLUX_TASK_LOCAL_ID",
  words = function(_, shape)
    return { "run", "-N" .. shape.nodes, "-n" .. shape.nodes * shape.per_node, "--exclusive" }
  end,
  unbound = { "--setopt=mpibind=off", "--setopt=cpu-affinity=off", "--setopt=gpu-affinity=off" },
  always = { "--setopt=exit-on-error" },
  on_hosts = function(hosts)
    return { "--requires=host:" .. table.concat(host_ranges.compress(hosts), ",") }
  end,
  on_listed = '--requires="host:$(flux hostlist - </dev/fd/3)"',
}
