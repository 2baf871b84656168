-- What the FFT's back ends share: goals, sizes, ranks and figures.
local layouts = require("search.machine.layouts")
local official = require("search.benchmarks.official")
local powers = require("support.powers")
local tables = require("support.tables")

local fft = {}

fft.NUMBER_BYTES = 16

--- The points are a matrix, and a rank has at least one of the widest vectors of each side.
fft.LEAST_OWN = 8

local LEAST_POINTS = fft.LEAST_OWN * fft.LEAST_OWN
local USUAL_LENGTH, LONGEST_IN_BATCH = 4096, 1 << 16
local HPCC_KEYS = { single = "SingleFFT_Gflops", star = "StarFFT_Gflops", mpi = "MPIFFT_Gflops" }
local SAMPLES, SLOWEST_FLOPS = 5, 1e8

--- A shared transform searches the layouts that leave something to exchange. A rate for each rank
--- would always gain by having fewer, so star searches none.
---@param target Target
---@return Parameter
local function layout_parameter(target)
  local searched = tables.map(layouts.distinct(target.machine), function(layout)
    local is_shared = target.goal.mode == "mpi" and target.nodes * #layout.ranks > 1
    return (layout.name == "core" or is_shared) and layout.name or nil
  end)
  return { "layout", searched, also = layouts.names, doc = "one rank for each of these" }
end

--- Those that say what is transformed, and where.
---@param target Target
---@param usual integer the default n, where it fits
---@param largest integer
---@return Parameter[]
function fft.problem_parameters(target, usual, largest)
  local most = math.max(powers.within(largest), LEAST_POINTS)
  local length = {
    "length",
    { USUAL_LENGTH },
    also = tables.powers(LEAST_POINTS, LONGEST_IN_BATCH),
    doc = "points of each transform in a batch",
  }
  return tables.join(
    target.ranks and { layout_parameter(target) } or {},
    target.goal.name == "batched" and { length } or {},
    {
      { "type", { "double" }, doc = "element type" },
      {
        "n",
        { math.min(powers.within(usual), most) },
        range = { LEAST_POINTS, most },
        doc = "points of the transform, or of the whole batch",
      },
    }
  )
end

fft.constraints = {
  ["n is at least length, the points of one transform in the batch"] = function(c, target)
    return target.goal.name ~= "batched" or c.length <= c.n
  end,
}

---@param n integer
---@param largest integer that fits
---@return integer, string
function fft.nearest_size(n, largest)
  if n < LEAST_POINTS then
    return LEAST_POINTS, ("a transform has at least %d points"):format(LEAST_POINTS)
  elseif n > largest then
    return powers.within(largest), "its arrays must fit in memory"
  end
  local nearest = powers.within(math.min(n + n // 3, largest))
  return nearest, "the points must be a power of two"
end

--- The most nodes that can share one transform.
---@param target Target
---@return integer
function fft.sharing_nodes(target)
  return target.goal.mode == "mpi" and powers.within(target.nodes) or 1
end

--- A shared transform takes a power of two of the nodes, and of the layout's ranks on each, evenly
--- spread.
---@param config Config
---@param target Target
---@return Rank[]? ranks of one node; nil for one process
---@return integer sharing how many share one transform
function fft.ranks(config, target)
  local all = target.ranks and layouts.find(target.machine, config.layout).ranks
  if not all or target.goal.mode ~= "mpi" then
    return all, 1
  end
  local nodes = fft.sharing_nodes(target)
  local sharing = powers.within(math.min(nodes * #all, math.sqrt(config.n) / fft.LEAST_OWN))
  return tables.spaced(all, math.max(sharing // nodes, 1)), sharing
end

---@param config Config
---@param target Target
---@return string[]
local function remarks(config, target)
  local ranks, sharing = fft.ranks(config, target)
  local list, all = {}, ranks and #layouts.find(target.machine, config.layout).ranks or 1
  if config.length then
    local format = "HPCC FPGA's batch, not HPC Challenge's transform: %d of %d points each"
    list[1] = format:format(config.n // config.length, config.length)
  else
    list = official.too_small("input and output", 2 * fft.NUMBER_BYTES * config.n, target)
  end
  if ranks and #ranks < all then
    local format = "%d of the %d ranks work: a power of two, and at most sqrt(n) / %d"
    list[#list + 1] = format:format(sharing, target.nodes * all, fft.LEAST_OWN)
  end
  if target.goal.mode == "mpi" and sharing == 1 then
    list[#list + 1] = "one rank has the whole transform, so no message is sent"
  end
  return list
end

--- The part of a workload that is the same on both back ends.
---@param config Config
---@param target Target
---@param program string
---@param arguments table<string, any> the back end's own
---@return Workload
function fft.workload(config, target, program, arguments)
  local ranks, sharing = fft.ranks(config, target)
  local length = config.length or config.n
  local shape = config.length and { length, config.n // length } or { length }
  -- One process with its device stands for hpcc's single process.
  local is_single = program == "fft-opencl" and not (ranks or config.length)
  local fields = { hpcc_key = HPCC_KEYS[is_single and "single" or target.goal.mode] }
  local problem = { n = config.n, length = length, shared = sharing > 1 and 1 or 0 }
  return {
    program = program,
    arguments = tables.merge(problem, { sample_seconds = 0.02 }, arguments),
    timed = { { metric = target.goal.name or "double", shape = shape, fields = fields } },
    samples = SAMPLES,
    ranks = ranks,
    nodes = ranks and target.goal.mode == "mpi" and sharing // #ranks or nil,
    -- The warm-up and the inverse transform count too.
    seconds = 5 + (SAMPLES + 2) * 5 * powers.log2(length) * (config.n / SLOWEST_FLOPS),
    remarks = remarks(config, target),
  }
end

return fft
