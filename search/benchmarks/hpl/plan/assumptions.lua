-- The numbers that a plan assumes, where each comes from, and the cluster that they describe.
local hpl_cluster = require("search.benchmarks.hpl.cluster_model")
local tables = require("support.tables")

local assumptions = {}

---@class Assumption
---@field name string as --set and a site's `model` have it
---@field value number
---@field meaning string
---@field source string

local USUAL = hpl_cluster.defaults

--- Name, default and meaning.
local KNOWN = {
  { "ghz", 2.5, "the clock under load" },
  { "flops_per_cycle", 16, "of one core, in double: 16 with AVX2, 32 with AVX-512" },
  { "gemm_share", 0.9, "of that peak, which a large DGEMM reaches" },
  { "node_gflops", 0, "a node's rate in a large DGEMM" },
  { "panel_share", USUAL.panel_share, "of a rank's DGEMM rate, at which it factors a panel" },
  { "latency_us", USUAL.latency * 1e6, "between nodes" },
  { "bandwidth_gbs", USUAL.bandwidth / 1e9, "GB/s of a node's links together, each way" },
  { "local_latency_us", USUAL.local_latency * 1e6, "between the ranks of a node" },
  { "local_bandwidth_gbs", USUAL.local_bandwidth / 1e9, "GB/s between two ranks of a node" },
}

assumptions.names = tables.field(KNOWN, 1)

local PEAK = { "ghz", "flops_per_cycle", "gemm_share" }

local LEAST, MOST = 1e-6, 1e9

--- What is wrong with a value, if anything.
---@param name string
---@param value? number
---@return string?
function assumptions.fault(name, value)
  local most = name:find("_share$") and 1 or MOST
  local is_possible = value and value >= LEAST and value <= most
  return not is_possible and ("%s must be from %g to %g"):format(name, LEAST, most) or nil
end

---@class AssumptionLayer
---@field source string
---@field values table<string, number>

--- Later layers win. A node's rate follows from its clock, unless a layer gives it outright.
---@param layers AssumptionLayer[]
---@param cores number those of a node that keep pace
---@param counted string the same in words
---@return Assumption[]
function assumptions.settle(layers, cores, counted)
  local list, by_name = {}, {}
  for index, known in ipairs(KNOWN) do
    list[index] = { name = known[1], value = known[2], meaning = known[3], source = "default" }
    by_name[known[1]] = list[index]
  end
  local rate = by_name.node_gflops
  for _, layer in ipairs(layers) do
    for name, value in pairs(layer.values) do
      by_name[name].value, by_name[name].source = value, layer.source
      if tables.index(PEAK, name) and not layer.values.node_gflops then
        rate.source = "default"
      end
    end
  end
  if rate.source ~= "default" then
    return tables.filter(list, function(assumption)
      return not tables.index(PEAK, assumption.name)
    end)
  end
  rate.value = cores * by_name.ghz.value * by_name.flops_per_cycle.value * by_name.gemm_share.value
  rate.source = counted .. " times the three above"
  return list
end

--- What the model needs of them.
---@param list Assumption[]
---@return table
function assumptions.rates(list)
  local values = {}
  for _, assumption in ipairs(list) do
    values[assumption.name] = assumption.value
  end
  return {
    node_gflops = values.node_gflops,
    panel_share = values.panel_share,
    latency = values.latency_us * 1e-6,
    bandwidth = values.bandwidth_gbs * 1e9,
    local_latency = values.local_latency_us * 1e-6,
    local_bandwidth = values.local_bandwidth_gbs * 1e9,
  }
end

return assumptions
