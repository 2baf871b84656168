-- Finds the way in which srun or flux run can start the MPI that Flopsmith was built with.
local host = require("host")
local launchers = require("generator.launchers")
local programs = require("support.programs")
local tables = require("support.tables")

local pmi = {}

--- A wrong one either fails, or silently starts each rank as a job of its own.
local PLUGINS = { "cray_shasta", "pmix", "pmi2" }

--- Slurm's default is tried last: it is "none" unless the site has set it. Flux's serves every MPI
--- but Open MPI 5, which needs flux-pmix.
---@param launcher Launcher
---@return Launcher[]
local function candidates(launcher)
  if launcher.kind == "flux" then
    return { launcher, tables.merge(launcher, { mpi = "pmix" }) }
  end
  local outcome = programs.ask({ argv = tables.join(launcher.argv, { "--mpi=list" }) })
  local found = tables.map(PLUGINS, function(plugin)
    local is_listed = (outcome.stdout .. outcome.stderr):find("%s" .. plugin .. "%s")
    return is_listed and tables.merge(launcher, { mpi = plugin }) or nil
  end)
  return tables.join(found, { launcher })
end

--- Starts two ranks on one node. That node may be the one at fault, so a hang is tried on another.
---@param launcher Launcher
---@param hosts string[]
---@return string? cause nil where they found each other
local function try(launcher, hosts)
  local bare, outcome = tables.merge(launcher, { options = {} }), nil
  for _, name in ipairs(tables.distinct({ launcher.here or hosts[1], hosts[#hosts] })) do
    local job = { hosts = { name }, per_node = 2, timeout = 20 }
    outcome = programs.ask(launchers.ranks(bare, job, { host.lib_dir .. "/mpi_size" }))
    if outcome.code == 0 then
      return not outcome.stdout:find("size 2\n") and "the ranks did not find each other" or nil
    elseif outcome.code then
      break
    end
  end
  return programs.complaint(outcome)
end

--- A choice of the user's or the site's is taken on trust: it may be for another binary's MPI.
---@param launcher Launcher
---@param hosts string[]
---@return Launcher? working
---@return string? cause
function pmi.working(launcher, hosts)
  local chosen = launcher.kind == "slurm" and os.getenv("SLURM_MPI_TYPE") or ""
  if chosen ~= "" then
    return tables.merge(launcher, { mpi = chosen })
  elseif launchers.has_pmi(launcher) then
    return launcher
  end
  local causes = {}
  for _, candidate in ipairs(candidates(launcher)) do
    local cause = try(candidate, hosts)
    if not cause then
      return tables.merge(candidate, { is_tried = true })
    end
    table.insert(causes, ("%s: %s"):format(candidate.mpi or "the default", cause))
  end
  return nil, table.concat(causes, "; ")
end

return pmi
