-- The cluster as the model sees it: what --set says, or else a tune, the site or a default.
local assumptions = require("search.plan.assumptions")
local failure = require("support.failure")
local statistics = require("support.statistics")
local tables = require("support.tables")
local tuned = require("search.plan.tuned")

local AVX512_FLOPS = 32
local ANY_GPU_GFLOPS = 20000

--- Every rank gets an equal share of the matrix, so none uses more cores than the smallest has.
---@param layout Layout
---@return integer
local function cores_in_step(layout)
  return statistics.spread(tables.map(tables.field(layout.ranks, "cpus"), rawlen))[1]
    * #layout.ranks
end

--- The tuned node may have had another number of cores or GPUs.
---@param target PlanTarget
---@param node TunedNode
---@param model ClusterModel without what the tune says
---@return AssumptionLayer
local function fitted(target, node, model)
  local row = node.row
  local scale = target.gpus and target.gpus.count / row.gpus
    or cores_in_step(target.layout) / math.min(row.threads or math.huge, node.machine.cores)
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
  local site, gpus, cores = target.site or {}, target.gpus, cores_in_step(target.layout)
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
    local unfitted = tables.merge(assumptions.rates(assumptions.settle(layers, cores)), shape)
    table.insert(layers, #layers, fitted(target, node, unfitted))
  end
  local assumed = assumptions.settle(layers, cores)
  if gpus and tables.named(assumed, "ghz") then
    failure.usage("the rate of GPUs follows from no clock; set node_gflops in its place")
  end
  return tables.merge(assumptions.rates(assumed), shape), assumed
end
