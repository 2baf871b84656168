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
---@param context {machine: Machine, cluster: Cluster?}
---@return Node[]
local function spanned(context)
  return tables.filter(context.cluster and context.cluster.nodes or {}, function(node)
    return node.machine == context.machine
  end)
end

---@param context {machine: Machine, tools: Tools, device: Device?, cluster: Cluster?}
---@param goal Goal
---@return Target
function targets.new(context, goal)
  local cpus, has_ranks = context.machine.cpus, goal.mode == "star" or goal.mode == "mpi"
  return {
    machine = context.machine,
    tools = context.tools,
    device = context.device,
    goal = goal,
    -- The first CPU takes most of the system's interrupts.
    cpus = goal.mode == "single" and { cpus[#cpus] } or cpus,
    ranks = has_ranks and layouts.find(context.machine, "core").ranks or nil,
    -- The links between devices stay within a node.
    nodes = has_ranks and not context.device and math.max(#spanned(context), 1) or 1,
    all_nodes = context.cluster and #context.cluster.nodes or 1,
  }
end

--- The target on the node that is to run the next trial, which may number its CPUs differently.
---@param session Session
---@param target Target
---@return Target
function targets.on_next_node(session, target)
  local machine = session.lane and session.lane.machine or target.machine
  if machine == target.machine then
    return target
  end
  return tables.merge(target, targets.new({ machine = machine }, target.goal))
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
    local name, command = session:node().host, workloads.command(session, workload, target, kernel)
    return session:on_node(tables.merge(command, limits)), name
  end
  local nodes = tables.first(spanned(session), workload.nodes or target.nodes)
  local hosts, timeout = tables.field(nodes, "host"), session:patience(limits.timeout)
  workload.hosts, workload.timeout = hosts[1] and hosts, timeout
  workload.env = tables.merge(session.site and session.site.env or {}, workload.env or {})
  local command = workloads.command(session, workload, target, kernel)
  return session:execute(tables.merge(command, limits, { timeout = timeout }))
end

return targets
