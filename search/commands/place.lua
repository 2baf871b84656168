-- Where a command works: its site, its allocation and the nodes of that.
local Cluster = require("search.machine.cluster.cluster")
local allocation = require("search.machine.cluster.allocation")
local detect = require("search.machine.detect")
local sites = require("search.machine.sites")
local tables = require("support.tables")

--- The warnings of the other kinds say whom they are about.
---@param cluster Cluster
---@return string[]
local function warnings_of(cluster)
  local warnings = tables.join(cluster.nodes[1].machine.warnings)
  for _, node in ipairs(cluster.nodes) do
    for _, warning in ipairs(node.kind > 1 and node.machine.warnings or {}) do
      table.insert(warnings, ("on %s, %s"):format(node.machine.host, warning))
    end
  end
  return tables.distinct(warnings)
end

---@param args table
---@param is_local boolean nothing runs, or only FPGAs do; --nodes then counts those
---@param budget number
---@return Platform platform Without its tools and device.
return function(args, is_local, budget)
  local site = args.site and sites.load(args.site)
  -- The hosts of FPGAs are chosen once their cards are known, and here only checked.
  if is_local and (args.hostfile or args.launcher) then
    allocation.read({ hostfile = args.hostfile, launcher = args.launcher }, site)
  end
  local job = not is_local and allocation.read(args, site) or nil
  local cluster = job and job.hosts and Cluster.surveyed(job, site, budget)
    or Cluster.of_this_machine(detect({ reserved = site and site.reserved, with_blas = true }))
  return {
    kind = 1,
    site = site,
    allocation = job,
    cluster = cluster,
    machine = cluster.nodes[1].machine,
    warnings = tables.join(job and job.warnings or {}, warnings_of(cluster)),
  }
end
