-- Starts the program that verifies and times a kernel, and reads what it says.
-- runtime/worker/protocol.h is the other side.
local environment = require("generator.environment")
local host = require("host")
local launchers = require("generator.launchers")
local openmp = require("generator.openmp")
local statistics = require("support.statistics")
local tables = require("support.tables")

local workloads = {}

--- One figure of a trial, which becomes a row.
---@class Figure
---@field metric string
---@field unit? string the benchmark's, unless given
---@field better? "lower"
---@field unranked? boolean only reported; the others rank the trial, by their harmonic mean
---@field shape? integer[]
---@field fields? table more keys for its row

---@class Workload
---@field program string in the executable's lib folder
---@field arguments table<string, any> besides those that every program gets
---@field timed Figure[]
---@field samples integer of each figure
---@field ranks? {cpus: integer[]}[] in place of the target's; one rank still starts under MPI
---@field hosts? string[] each of them gets the ranks; this machine, unless given
---@field timeout? number of a job on hosts
---@field nodes? integer in place of the target's
---@field cpus? integer[] in place of the target's, for one process
---@field env? table<string, string>
---@field flops? number of one sample of everything, at least; says how long to wait
---@field seconds? number without flops: how long the slowest plausible variant takes
---@field remarks? string[] each way in which this run departs from the official rules

---@type table<integer, Status>
workloads.STATUSES = { [3] = "wrong", [4] = "memory", [5] = "compile", [137] = "memory" }

---@param workload Workload
---@param target Target
---@return {cpus: integer[]}[] ranks
---@return boolean under_mpi
function workloads.placement(workload, target)
  local ranks = workload.ranks or target.ranks
  return ranks or { { cpus = workload.cpus or target.cpus } }, ranks ~= nil
end

--- The arguments of the workload's program.
---@param workload Workload
---@param target Target
---@param kernel? string path
---@param seed integer
---@return string[]
function workloads.words(workload, target, kernel, seed)
  local ranks, under_mpi = workloads.placement(workload, target)
  local cpus = tables.map(ranks, function(rank)
    return table.concat(rank.cpus, ",")
  end)
  local arguments = tables.merge({
    kernel = kernel,
    seed = seed,
    samples = workload.samples,
    cpus = table.concat(cpus, "/"),
    mpi = under_mpi and 1 or 0,
    device = target.device and target.device.index,
  }, workload.arguments)
  return tables.map(tables.keys(arguments), function(name)
    return name .. "=" .. tostring(arguments[name])
  end)
end

---@param session Session
---@param workload Workload
---@param target Target
---@param kernel? string path
---@return Command
function workloads.command(session, workload, target, kernel)
  local ranks, under_mpi = workloads.placement(workload, target)
  local argv = tables.join(
    openmp.start(host.lib_dir .. "/" .. workload.program, kernel),
    workloads.words(workload, target, kernel, session.request.seed)
  )
  local pocl = os.getenv("POCL_CACHE_DIR") or session.runner.cache.folder .. "/pocl"
  local env = tables.merge({ POCL_CACHE_DIR = pocl }, workload.env or {})
  local job = { hosts = workload.hosts, per_node = #ranks, env = env, timeout = workload.timeout }
  local command = under_mpi and launchers.ranks(session.platform.tools.mpirun, job, argv)
    or { argv = argv, env = environment.for_threads(ranks[1].cpus, env) }
  command.cwd = session.runner.scratch
  return command
end

---@class Validation
---@field name string
---@field error number
---@field tolerance number

--- Of each name, the one nearest to its tolerance.
---@param validations Validation[]
---@return Validation[]
function workloads.worst(validations)
  local worst = {}
  for _, check in ipairs(validations) do
    local other = worst[check.name]
    local is_worse = not other or check.error * other.tolerance > other.error * check.tolerance
    worst[check.name] = is_worse and check or other
  end
  return tables.map(tables.keys(worst), function(name)
    return worst[name]
  end)
end

---@param output string
---@return table details
local function read_evidence(output)
  local validations, facts = {}, {}
  for name, found, tolerance in output:gmatch("check (%S+) (%S+) (%S+)\n") do
    local check = { name = name, error = tonumber(found), tolerance = tonumber(tolerance) }
    validations[#validations + 1] = check.error and check.tolerance and check or nil
  end
  for name, value in output:gmatch("fact (%S+) (%S+)\n") do
    facts[name] = tonumber(value)
  end
  return { validations = workloads.worst(validations), facts = next(facts) and facts or nil }
end

--- A disturbance only ever slows a sample, so the search ranks by the best. Rows never do.
---@param output string of a program that exited with 0
---@param workload Workload
---@return Measurement
function workloads.read(output, workload)
  local details, medians, best = read_evidence(output), {}, {}
  details.rates = {}
  for index, figure in ipairs(workload.timed) do
    local samples = {}
    for word in output:gmatch("rate " .. index .. " (%S+)\n") do
      local rate = tonumber(word) or 0
      if not (rate > 0 and rate < math.huge) then
        return { status = "wrong", log = ("%s is %s\n%s"):format(figure.metric, word, output) }
      end
      samples[#samples + 1] = rate
    end
    if #samples ~= workload.samples or #details.validations == 0 then
      return { status = "crash", log = "the worker ended without its figures\n" .. output }
    end
    details.rates[index] = statistics.median(samples)
    if not figure.unranked then
      table.insert(medians, details.rates[index])
      table.insert(best, statistics.spread(samples)[figure.better == "lower" and 1 or 2])
    end
  end
  local value, score = statistics.harmonic_mean(medians), statistics.harmonic_mean(best)
  return { status = "ok", value = value, score = score, details = details }
end

return workloads
