-- What a plan takes from the tune of one node: its rate, its settings and its binary.
local failure = require("support.failure")
local files = require("support.files")
local hpl_cluster = require("search.benchmarks.hpl.cluster_model")
local json = require("support.json")
local records = require("results.format.records")
local tables = require("support.tables")

local tuned = {}

---@class TunedNode
---@field folder string
---@field machine Machine
---@field row Row of the emitted HPL.dat
---@field gemm? number GFLOP/s of the node
---@field launch {binary: string?, env: table<string, string>, preloads: string[]?}

local LARGEST_FILE = 64 << 20
local FITTING_ROUNDS = 20

-- The fitted rate may exceed the measured GEMM by the first, or else HPL's own by the second.
local ABOVE_GEMM, ABOVE_HPL = 1.05, 1.25

---@param results table[]
---@param benchmark string
---@param metric string
---@param mode string
---@return Row?
local function find(results, benchmark, metric, mode)
  return tables.find(results, function(row)
    return row.benchmark == benchmark
      and row.backend == "c"
      and row.metric == metric
      and row.mode == mode
  end)
end

--- Earlier versions kept these only in the script.
---@param folder string
---@param row Row
---@return table
local function recorded_launch(folder, row)
  local script = files.read(folder .. "/run-hpl.sh", LARGEST_FILE) or ""
  local env = { BLIS_ARCH_TYPE = script:match("BLIS_ARCH_TYPE=(%d+)") }
  return row.launch or { binary = row.binary:match("^/.*"), env = env }
end

---@param folder string
---@param document table
---@return TunedNode?
local function extract(folder, document)
  local row = find(document.results, "hpl", "emitted", "mpi")
  if not row then
    return nil
  end
  local gemm = find(document.results, "gemm", "double", "node")
  return {
    folder = folder,
    machine = document.machine,
    row = row,
    gemm = gemm and gemm.value,
    launch = recorded_launch(folder, row),
  }
end

---@param folder string
---@return TunedNode
function tuned.read(folder)
  local path = folder .. "/results.json"
  if files.kind(path) ~= "file" then
    failure.usage("--from: %s is not the folder of a tune: it has no results.json", folder)
  end
  local contents, cause = files.read(path, LARGEST_FILE)
  local document, malformed = json.decode(contents or failure.usage("--from: %s", cause))
  local mistake = malformed or records.mistake_in_results(document)
  if mistake then
    local format = "--from: %s is damaged (%s); `flopsmith report %s` writes it again"
    failure.usage(format, path, mistake, folder)
  end
  local node = extract(folder, document)
  if not node then
    failure.usage("--from: the tune in %s has no winner for hpl; run: flopsmith tune hpl", folder)
  elseif (node.row.nodes or 1) > 1 then
    failure.usage("--from: %s is a tune of %d nodes; plan needs one of one", folder, node.row.nodes)
  end
  return node --[[@as TunedNode]]
end

--- Whether its binary and layout suit that machine. A site's node has no name for its CPU.
---@param node TunedNode
---@param machine Machine
---@return boolean
function tuned.is_like(node, machine)
  local is_same_cpu = machine.cpu == "unknown" or machine.cpu == node.machine.cpu
  return is_same_cpu and machine.cores == node.machine.cores
end

--- The node's rate in DGEMM at which the model gives the tune's own figure. On a small problem the
--- model may blame too much on panels and messages, so the rate has a ceiling.
---@param node TunedNode
---@param cluster ClusterModel its size and rate are ignored
---@return number gflops
function tuned.node_gflops(node, cluster)
  local config, value = node.row.config, node.row.value
  local alone = { nodes = 1, ranks_per_node = config.p * config.q, node_gflops = value }
  local model = tables.merge(cluster, alone)
  local ceiling = node.gemm and ABOVE_GEMM * math.max(node.gemm, value) or ABOVE_HPL * value
  for _ = 1, FITTING_ROUNDS do
    local shortfall = value / hpl_cluster.predict(config, model).gflops
    model.node_gflops = math.min(model.node_gflops * shortfall, ceiling)
  end
  return model.node_gflops
end

return tuned
