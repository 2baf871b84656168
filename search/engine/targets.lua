-- Where a kernel's trials run: on which CPUs, ranks and nodes.
local layouts = require("search.machine.layouts")
local tables = require("support.tables")
local workloads = require("search.engine.workload")

local targets = {}

--- What a benchmark's functions and constraints are told.
---@class Target
---@field machine Machine
---@field tools Tools
---@field goal Goal
---@field cpus integer[]
---@field ranks? Rank[] in the modes star and mpi: one for each core, unless the workload differs
---@field nodes integer that each have those ranks
---@field all_nodes integer of the tune; more than `nodes` where some cannot take part
---@field device? Device for the OpenCL back end
---@field isa? string pinned by the user
---@field pace? number the greatest share of its patience that a passing variant has used
---@field any_cpu? boolean the variant will only be written out, so it need not run here

--- The nodes that ranks span: those of one kind that number their CPUs alike.
---@param platform Platform
---@return Node[]
local function spanned(platform)
  return tables.filter(platform.cluster and platform.cluster.nodes or {}, function(node)
    return node.machine == platform.machine
  end)
end

--- A run on one core avoids the first CPU, which takes most of the system's interrupts.
---@param machine Machine
---@param goal Goal
---@return integer[]
local function cpus_of(machine, goal)
  return goal.mode == "single" and { machine.cpus[#machine.cpus] } or machine.cpus
end

---@param platform Platform
---@param goal Goal
---@return Target
function targets.new(platform, goal)
  local has_ranks = goal.mode == "star" or goal.mode == "mpi"
  return {
    machine = platform.machine,
    tools = platform.tools,
    device = platform.device,
    goal = goal,
    cpus = cpus_of(platform.machine, goal),
    ranks = has_ranks and layouts.find(platform.machine, "core").ranks or nil,
    -- The links between devices stay within a node.
    nodes = has_ranks and not platform.device and math.max(#spanned(platform), 1) or 1,
    all_nodes = platform.cluster and #platform.cluster.nodes or 1,
  }
end

--- The target on the node that is to run the next trial, which may number its CPUs differently.
---@param runner Runner
---@param target Target
---@return Target
function targets.on_next_node(runner, target)
  local machine = runner.lane and runner.lane.machine or target.machine
  return machine == target.machine and target
    or tables.merge(target, { machine = machine, cpus = cpus_of(machine, target.goal) })
end

---@param session Session
---@param workload Workload
---@param target Target
---@param kernel? string path
---@param limits {timeout: number, deadline: number}
---@return Outcome
---@return string? host where it had only one of an allocation
function targets.start(session, workload, target, kernel, limits)
  if not select(2, workloads.placement(workload, target)) then
    local name, command =
      session.runner:node().host, workloads.command(session, workload, target, kernel)
    return session.runner:on_node(tables.merge(command, limits)), name
  end
  local nodes = tables.first(spanned(session.platform), workload.nodes or target.nodes)
  local hosts, timeout = tables.field(nodes, "host"), session.runner:timeout(limits.timeout)
  workload.hosts, workload.timeout = hosts[1] and hosts, timeout
  workload.env =
    tables.merge(session.platform.site and session.platform.site.env or {}, workload.env or {})
  local command = workloads.command(session, workload, target, kernel)
  return session.runner:execute(tables.merge(command, limits, { timeout = timeout }))
end

return targets
