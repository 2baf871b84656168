-- Whether the ranks of a run were where they should be. Elsewhere, it measured something else.
local hpl_script = require("search.benchmarks.hpl.launch.script")
local launchers = require("generator.launchers")
local solver_log = require("search.benchmarks.hpl.log.solver")
local tables = require("support.tables")
local text = require("support.text")

--- Ranks fill one node after the other, but the launcher may order the kinds of node as it likes.
---@param how Launch
---@param bindings SolverBinding[] as the built-in solver's threads read them back
---@return string? fault
local function misplaced(how, bindings)
  local kinds = tables.join({ how }, how.others or {})
  for _, binding in ipairs(bindings) do
    local wanted = tables.map(kinds, function(kind)
      return text.cpu_list(kind.ranks[binding.rank % #kind.ranks + 1].cpus)
    end)
    local got = text.cpu_list(binding.cpus)
    if not tables.index(wanted, got) then
      local format = 'rank %d on %s should run on CPUs %s, but its threads read back "%s"'
      return format:format(binding.rank, binding.host, table.concat(wanted, " or "), got)
    end
  end
  return nil
end

--- A site chooses the CPUs itself, but must not give two ranks the same.
---@param bindings SolverBinding[]
---@return string? fault
local function overlapping(bindings)
  local owners = {}
  for _, binding in ipairs(bindings) do
    for _, cpu in ipairs(binding.cpus) do
      local key = binding.host .. " " .. cpu
      if owners[key] then
        local format = "the site gave CPU %d of %s to ranks %d and %d"
        return format:format(cpu, binding.host, owners[key], binding.rank)
      end
      owners[key] = binding.rank
    end
  end
  return nil
end

--- Gives a run whose binding failed the exit status that says so, whatever its launcher made of it.
---@param outcome Outcome of run-hpl.sh; changed
---@param how? Launch without it, only what the script says counts
return function(outcome, how)
  local output = outcome.stdout .. "\n" .. outcome.stderr
  local log = solver_log.parse(output)
  local fault = overlapping(log.masks)
  if how and not launchers.at_site(how.launcher, how.site).site_binds then
    fault = misplaced(how, log.bindings)
  end
  if fault then
    outcome.stderr = ("%sbinding failed: %s\n"):format(outcome.stderr, fault)
  end
  if fault or output:find("run-hpl.sh: binding failed: ", 1, true) then
    outcome.status, outcome.code, outcome.signal = "exited", hpl_script.MISBOUND, nil
  end
end
