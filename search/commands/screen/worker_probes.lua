-- The probes of GEMM, Triad and the links, which are the tuner's own workers.
local gemm = require("search.benchmarks.gemm.c")
local host = require("host")
local layouts = require("search.machine.layouts")
local openmp = require("generator.openmp")
local probing = require("search.commands.screen.probing")
local stream = require("search.benchmarks.stream.c")
local tables = require("support.tables")
local workloads = require("search.engine.workload")

local worker_probes = {}

local SAMPLES = 5

---@param code? integer
---@return boolean
local function is_wrong(code)
  return workloads.STATUSES[code] == "wrong"
end

--- The reading of a program that speaks the workers' protocol.
---@param output string
---@param code? integer
---@param workload Workload
---@param names string[] of its first figures
---@return Reading?
local function read_worker(output, code, workload, names)
  if is_wrong(code) then
    return { status = "wrong", cause = "gave a wrong result: " .. output:match("([^\n]*)\n$") }
  end
  local details = code == 0 and workloads.read(output, workload).details
  if not details then
    return nil
  end
  local values = {}
  for index, name in ipairs(names) do
    values[name] = details.rates[index]
  end
  return { status = "ok", values = values, residual = details.validations[1].error }
end

---@param session Session
---@param name string
---@param test "gemm"|"triad"
---@param deadline number
---@return Probe?
function worker_probes.kernel(session, name, test, deadline)
  local benchmark = test == "gemm" and gemm or stream
  local config, target = probing.configuration(session, benchmark)
  local variant, workload = benchmark.variant(config, target), benchmark.workload(config, target)
  local kernel = variant.library and variant.library.path
    or probing.build(session.runner, variant.recipe, deadline)
  if not kernel then
    return nil
  end
  workload.samples = math.max(workload.samples, SAMPLES)
  if test == "gemm" then
    -- HPL's update has a test of its own.
    workload.timed = tables.first(workload.timed, 1)
    workload.arguments.timed = table.concat(workload.timed[1].shape, ",")
  end
  local words = workloads.words(workload, target, kernel, session.request.seed)
  return tables.merge(probing.SHORT_TEST, {
    script = probing.write_script(session, name, {
      argv = tables.join(openmp.start(host.lib_dir .. "/" .. workload.program, kernel), words),
      ranks = workloads.placement(workload, target),
      env = variant.library and variant.library.env,
    }),
    per_node = 1,
    config = config,
    remarks = workload.remarks,
    read = function(output, code)
      return read_worker(output, code, workload, { test })
    end,
  })
end

--- Its ranks stay in the first NUMA domain, since a card is nearer to some cores than to others.
---@param session Session
---@param name string
---@param is_uniform boolean all nodes have the session's machine
---@return Probe
function worker_probes.links(session, name, is_uniform)
  local workload =
    { timed = { { metric = "bandwidth" }, { metric = "latency" } }, samples = SAMPLES }
  local argv =
    { host.lib_dir .. "/links-c", "samples=" .. SAMPLES, "seed=" .. session.request.seed }
  local ranks = is_uniform and tables.first(layouts.find(session.platform.machine, "numa").ranks, 1)
    or {}
  local rank = { argv = argv, ranks = ranks, is_pair = true, uses_mpi = true }
  return tables.merge(probing.SHORT_TEST, {
    script = probing.write_script(session, name, rank),
    per_node = 1,
    read = function(output, code)
      -- Its check comes last, and stands even if another pair then holds up the launch.
      return read_worker(output, is_wrong(code) and code or 0, workload, { "bandwidth", "latency" })
    end,
  })
end

return worker_probes
