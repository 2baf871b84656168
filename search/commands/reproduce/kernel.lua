-- Runs the winner of a kernel benchmark again: built in or the user's, in C or OpenCL.
local Account = require("search.commands.reproduce.account")
local Space = require("search.engine.space")
local all = require("search.benchmarks.catalog")
local failure = require("support.failure")
local files = require("support.files")
local kernel_goals = require("search.engine.kernel_goals")
local kernel_problem = require("search.engine.kernel_problem")
local kernel_results = require("search.engine.kernel_results")
local kernel_worker = require("search.engine.kernel_worker")
local problem = require("search.commands.reproduce.problem")
local race = require("search.engine.race")
local subjects = require("search.engine.subjects")
local summary = require("results.summary")
local tables = require("support.tables")
local text = require("support.text")
local toolchain = require("generator.toolchain")

local kernel = {}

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
  local target = kernel_problem.target(
    benchmark,
    session.platform,
    goal or failure.work("it has no such mode here")
  )
  if target.ranks then
    session.platform.tools.mpirun = session.platform.allocation.launcher or toolchain.find("mpirun")
    toolchain.require_own_mpi(session.platform.tools.mpirun)
  end
  return target
end

--- A recorded configuration as today's space has it. One that cannot run here is refused.
---@param benchmark KernelBenchmark
---@param target Target
---@param config Config
---@param account Account
---@return Config
---@return Space
function kernel.admit(benchmark, target, config, account)
  local pins = Space.pins_of(config)
  local compilers = tables.field(target.tools.compilers, "name")
  local is_built_in = tables.index(summary.ORDER, benchmark.name)
  if is_built_in and config.compiler and not tables.index(compilers, config.compiler) then
    account:remark("built by %s, not by %s", compilers[1], config.compiler)
    pins.compiler = nil
  elseif benchmark.name == "gemm" and config.kernel and config.kernel ~= "generated" then
    kernel.require_library(target.tools, config.kernel, account)
  end
  local space = kernel_problem.space(benchmark, target, pins)
  return assert(space:nearest(config)), space
end

--- A library of the user's is noted among what ran.
---@param tools Tools
---@param name string
---@param account Account
---@return BlasLibrary
function kernel.require_library(tools, name, account)
  local library = tools.library(name) or failure.work("the library %s cannot run here", name)
  if name:find("/") then
    account:add("library", library.path, (account.origin.blas or {})[name], library.version)
  end
  return library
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
---@return string?
local function fingerprint_of(benchmark, target, space, fingerprint)
  benchmark.check(target, space, "run")
  if benchmark.fingerprint ~= fingerprint then
    failure.attempt(function()
      benchmark.check(target, kernel_problem.space(benchmark, target, {}), "run")
    end)
  end
  return benchmark.fingerprint
end

--- What a user's file would time today.
---@param benchmark KernelBenchmark
---@param target Target
---@param config Config
---@return table
local function problem_of(benchmark, target, config)
  local size = tables.find(benchmark.parameters(target), function(parameter)
    return parameter[1] == "n"
  end)
  local fields = benchmark.workload(config, target).timed[1].fields or {}
  return tables.merge(
    kernel_problem.subject(benchmark, target.goal),
    fields,
    { sizes = size and size[2] }
  )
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
    local config = kernel.admit(benchmark, target, origin.config, Account.new(winner))
    return kernel_results.source(benchmark.variant(config, target))
  end)
  local own = { file = origin.file, sha256 = origin.sha256, text = source }
  local script = { file = origin.flags and (origin.file:gsub("%.c$", ".sh")) }
  return tables.map({ own, script, { file = origin.library, is_program = true } }, function(wanted)
    return wanted.file and tables.merge(wanted, { kind = kind })
  end)
end

---@type Preparer
function kernel.prepare(stage, winner)
  local row, account = winner.rows[1], Account.new(winner)
  local path = stage.tuned.files[row.benchmark]
  local benchmark = all.find(path or row.benchmark, row.backend).declared
    or failure.work("it is no kernel benchmark")
  local session = tables.find(stage:session_for(winner):kinds(), function(kind)
    return stage:matches(kind, winner.kind)
  end) or failure.work("no node here is of its kind, %s", winner.kind.machine.cpu)
  local target = target_of(benchmark, session, winner.record.group)
  -- Sizes that suit other cores might be refused with a less telling cause.
  if target.goal.mode == "node" and not (benchmark.backend or benchmark.measure) then
    kernel.require_same_size(row, { nodes = 1, threads = #target.cpus })
  end
  local config, space = kernel.admit(benchmark, target, row.config, account)
  if path then
    local fingerprint = fingerprint_of(benchmark, target, space, winner.record.source)
    account:add("benchmark file", files.absolute(path), winner.record.source, fingerprint)
    local now = problem_of(benchmark, target, config)
    local change = problem.of_file(winner, files.absolute(path), now)
    if change then
      return { change = change, files = {}, account = account }
    elseif account.changed[1] and now.problem and not row.problem then
      account:remark("the tune did not record its arguments or work, so they were not compared")
    end
    account:add("build", now.build)
    account:add("command", now.command)
    for _, name in ipairs(tables.keys(now.variables or {})) do
      account:add("value", "$" .. name, (row.variables or {})[name], now.variables[name])
    end
  end
  kernel.require_same_size(row, kernel_results.extent(benchmark.workload(config, target), target))
  return {
    account = account,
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
