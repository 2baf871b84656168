-- Runs the winner of a kernel benchmark again: built in or the user's, in C or OpenCL.
local Space = require("search.engine.space")
local all = require("search.benchmarks.all")
local failure = require("support.failure")
local kernel_goals = require("search.engine.kernel_goals")
local kernel_problem = require("search.engine.kernel_problem")
local kernel_results = require("search.engine.kernel_results")
local kernel_worker = require("search.engine.kernel_worker")
local race = require("search.engine.race")
local subjects = require("search.engine.subjects")
local summary = require("results.summary")
local tables = require("support.tables")
local text = require("support.text")
local toolchain = require("generator.toolchain")

local kernel = {}

--- A user's file that the command line names comes before the one that the tune had.
---@param stage RerunStage
---@param winner Winner
---@return KernelBenchmark
local function find_benchmark(stage, winner)
  local row, causes = winner.rows[1], {}
  if tables.index(summary.ORDER, row.benchmark) then
    return assert(all.find(row.benchmark, row.backend).declared)
  end
  for _, path in ipairs(tables.join(stage.args.files, winner.origin.files or {})) do
    local found, refusal = failure.attempt(all.find, path, row.backend)
    if found and found.name == row.benchmark then
      return assert(found.declared)
    end
    causes[#causes + 1] = refusal and refusal.message
  end
  -- The journal does not say which of the tune's files was this benchmark's.
  local cause = causes[1] and table.concat(causes, "; ") or "it is not built in"
  return (failure.work("%s; name its file after the folder", cause))
end

---@param benchmark KernelBenchmark
---@param session Session
---@param group string
---@return Target
local function target_of(benchmark, session, group)
  local obstacle = benchmark.obstacle and benchmark.obstacle(session)
  if obstacle then
    failure.work("it %s", obstacle)
  end
  local goal = tables.find(kernel_goals.all(benchmark, session), function(goal)
    return subjects.group(kernel_problem.subject(benchmark, goal)) == group
  end)
  local target =
    kernel_problem.target(benchmark, session, goal or failure.work("it has no such mode here"))
  if target.ranks then
    session.tools.mpirun = session.allocation.launcher or toolchain.find("mpirun")
    toolchain.require_own_mpi(session.tools.mpirun)
  end
  return target
end

--- A recorded configuration as today's space has it. One that cannot run here is refused.
---@param benchmark KernelBenchmark
---@param target Target
---@param config Config
---@param remarks string[]
---@return Config
---@return Space
function kernel.admit(benchmark, target, config, remarks)
  local pins = Space.pins_of(config)
  local compilers = tables.field(target.tools.compilers, "name")
  local is_built_in = tables.index(summary.ORDER, benchmark.name)
  if is_built_in and config.compiler and not tables.index(compilers, config.compiler) then
    table.insert(remarks, ("built by %s, not by %s"):format(compilers[1], config.compiler))
    pins.compiler = nil
  elseif benchmark.name == "gemm" and config.kernel and config.kernel ~= "generated" then
    kernel.require_library(target.tools, config.kernel)
  end
  local space = kernel_problem.space(benchmark, target, pins)
  return assert(space:nearest(config)), space
end

---@param tools Tools
---@param name string
---@return BlasLibrary
function kernel.require_library(tools, name)
  local lack = name:find("^/") and "is not there; --blas says where it is now" or "cannot run here"
  return tools.library(name) or failure.work("the library %s %s", name, lack)
end

--- Refuses a figure of other cores or nodes.
---@param row Row
---@param here {threads: integer, nodes: integer}
function kernel.require_same_size(row, here)
  for _, noun in ipairs({ "node", "thread" }) do
    local before, now = row[noun .. "s"] or 1, here[noun .. "s"]
    if before ~= now then
      failure.work("it was measured on %s, and has %d here", text.counted(before, noun), now)
    end
  end
end

--- What a user's file needs may depend on the values that were searched, so both spaces are asked.
---@param benchmark KernelBenchmark
---@param target Target
---@param space Space of the winner alone
---@param fingerprint? string
---@return boolean
local function is_unchanged(benchmark, target, space, fingerprint)
  benchmark.check(target, space, "run")
  if benchmark.fingerprint ~= fingerprint then
    failure.attempt(function()
      benchmark.check(target, kernel_problem.space(benchmark, target, {}), "run")
    end)
  end
  return benchmark.fingerprint == fingerprint
end

--- Where a library won, the file is the best generated variant's.
---@param benchmark KernelBenchmark
---@param target Target
---@param winner Winner
---@return WantedFile[]
local function files_of(benchmark, target, winner)
  local origin, kind = winner.rows[1].kernel, winner.kind
  if not origin then
    return {}
  end
  local source = failure.attempt(function()
    local config = kernel.admit(benchmark, target, origin.config, {})
    return kernel_results.source(benchmark.variant(config, target))
  end)
  local own = { file = origin.file, sha256 = origin.sha256, text = source }
  local script = { file = origin.flags and (origin.file:gsub("%.c$", ".sh")) }
  return tables.map({ own, script, { file = origin.library } }, function(wanted)
    return wanted.file and tables.merge(wanted, { kind = kind })
  end)
end

---@type Preparer
function kernel.prepare(stage, winner)
  local row, benchmark, remarks = winner.rows[1], find_benchmark(stage, winner), {}
  local session = tables.find(stage:session_for(winner):kinds(), function(kind)
    return stage:matches(kind, winner.kind)
  end) or failure.work("no node here is of its kind, %s", winner.kind.machine.cpu)
  local target = target_of(benchmark, session, winner.record.group)
  -- Sizes that suit other cores might be refused with a less telling cause.
  if target.goal.mode == "node" and not (benchmark.backend or benchmark.measure) then
    kernel.require_same_size(row, { nodes = 1, threads = #target.cpus })
  end
  local config, space = kernel.admit(benchmark, target, row.config, remarks)
  if benchmark.check and not is_unchanged(benchmark, target, space, winner.record.source) then
    table.insert(remarks, "its files have changed since the tune")
  end
  kernel.require_same_size(row, kernel_results.extent(benchmark.workload(config, target), target))
  return {
    remarks = remarks,
    files = files_of(benchmark, target, winner),
    run = function()
      local result = kernel_worker.measure(session, benchmark, target, config, math.huge)
      local standing = result.status == "ok"
        and race.standing(config, {
          result --[[@as Trial]],
        })
      return result, standing and kernel_results.rows(benchmark, target, standing) or nil
    end,
  }
end

return kernel
