-- Where a command works: its site, its allocation and the nodes of that.
local Cluster = require("search.cluster.cluster")
local allocation = require("search.cluster.allocation")
local detect = require("search.machine.detect")
local failure = require("support.failure")
local files = require("support.files")
local sites = require("search.sites")
local tables = require("support.tables")

local place = {}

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
---@param is_local boolean the work needs no launcher, so --nodes is not for it to count
---@param budget number
---@return Context found its site, allocation, cluster, machine and warnings
function place.read(args, is_local, budget)
  for _, option in ipairs(is_local and { "hostfile", "launcher" } or {}) do
    if args[option] then
      failure.usage("--%s is not for FPGAs", option)
    end
  end
  local site = args.site and sites.load(args.site)
  local job = not is_local and allocation.read(args, site) or nil
  local cluster = job and job.hosts and Cluster.surveyed(job, site, budget)
    or Cluster.of_this_machine(detect({ reserved = site and site.reserved }))
  return {
    site = site,
    allocation = job,
    cluster = cluster,
    machine = cluster.nodes[1].machine,
    warnings = tables.join(job and job.warnings or {}, warnings_of(cluster)),
  }
end

--- The site's library is one more candidate, where it is there.
---@param found Context
---@return string[] paths
function place.site_blas(found)
  local word = found.site and found.site.blas
  local path = word and sites.expand(word)
  if word and not (path and files.kind(path)) then
    local format = "the site's BLAS, %s, is not there; are the site's modules loaded?"
    table.insert(found.warnings, format:format(path or word))
    return {}
  end
  return { path }
end

return place
