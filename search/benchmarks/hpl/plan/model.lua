-- The cluster as the model sees it: what --set says, or else a tune, the site or a default.
local assumptions = require("search.benchmarks.hpl.plan.assumptions")
local failure = require("support.failure")
local layouts = require("search.machine.layouts")
local tables = require("support.tables")
local text = require("support.text")
local tuned = require("search.benchmarks.hpl.plan.tuned")

local AVX512_FLOPS = 32
local ANY_GPU_GFLOPS = 20000
local USUAL_SLOW_SHARE = 0.5 -- For a tune that was stored without its own.

--- Every rank gets an equal share of the matrix, so none does more than the weakest. A slow core
--- counts as a part of a fast one.
---@param machine Machine
---@param layout Layout
---@return number cores
---@return string counted in words
local function cores_in_step(machine, layout)
  local share = machine.slow_core_share or USUAL_SLOW_SHARE
  local ranks = tables.map(layout.ranks, function(rank)
    local slow = #tables.filter(rank.cpus, function(cpu)
      return tables.index(machine.slow_cpus or {}, cpu)
    end)
    return { slow = slow, cores = #rank.cpus - slow + share * slow }
  end)
  local weakest = tables.ranked(ranks, function(rank)
    return -rank.cores
  end)[1]
  local cores = weakest.cores * #ranks
  return cores,
    weakest.slow > 0 and ("%.1f cores, with a slow one as %.2f,"):format(cores, share)
      or text.counted(math.floor(cores), "core")
end

---@param node TunedNode
---@return number cores that made its rate
local function tuned_cores(node)
  local layout = node.machine.slow_cpus and layouts.named(node.machine, node.row.config.layout)
  return layout and cores_in_step(node.machine, layout)
    or math.min(node.row.threads or math.huge, node.machine.cores)
end

--- The tuned node may have had another number of cores or GPUs.
---@param target PlanTarget
---@param node TunedNode
---@param model ClusterModel without what the tune says
---@return AssumptionLayer
local function fitted(target, node, model)
  local row = node.row
  local scale = target.gpus and target.gpus.count / row.gpus
    or cores_in_step(target.machine, target.layout) / tuned_cores(node)
  local format = "fitted to the tune's %s %.1f GFLOP/s at N = %d"
  return {
    source = format:format(row.basis, row.value, row.config.n),
    values = { node_gflops = scale * tuned.node_gflops(node, model) },
  }
end

---@param target PlanTarget with its layout
---@param node? TunedNode
---@return ClusterModel
---@return Assumption[]
return function(target, node)
  local site, gpus = target.site or {}, target.gpus
  local cores, counted = cores_in_step(target.machine, target.layout)
  local shape =
    { nodes = target.nodes, ranks_per_node = #target.layout.ranks, accelerated = gpus ~= nil }
  local flops = target.machine.isa == "avx512" and AVX512_FLOPS or nil
  local gpu_rate = { node_gflops = gpus and gpus.gflops and gpus.count * gpus.gflops }
  local layers = {
    { source = "its vectors", values = { flops_per_cycle = flops } },
    { source = "a guess", values = { node_gflops = gpus and gpus.count * ANY_GPU_GFLOPS } },
    { source = "the site", values = tables.merge(gpu_rate, site.model or {}) },
    { source = "--set", values = target.settings.assumed },
  }
  if node then
    local unfitted =
      tables.merge(assumptions.rates(assumptions.settle(layers, cores, counted)), shape)
    table.insert(layers, #layers, fitted(target, node, unfitted))
  end
  local assumed = assumptions.settle(layers, cores, counted)
  if gpus and tables.named(assumed, "ghz") then
    failure.usage("the rate of GPUs follows from no clock; set node_gflops in its place")
  end
  for _, name in ipairs(tables.keys(target.settings.assumed)) do
    if not tables.named(assumed, name) then
      failure.usage("--set %s would have no effect beside node_gflops; give one of them", name)
    end
  end
  return tables.merge(assumptions.rates(assumed), shape), assumed
end
