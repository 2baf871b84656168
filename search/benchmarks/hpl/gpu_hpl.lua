-- The rules of rocHPL and NVIDIA's HPL: ranks, block sizes, memory, options and arguments.
local failure = require("support.failure")
local files = require("support.files")
local grids = require("support.grids")
local hpl_space = require("search.benchmarks.hpl.space")
local layouts = require("search.machine.layouts")
local tables = require("support.tables")

local gpu_hpl = {}

---@class GpuProgram
---@field name string
---@field file string The file that its users start.
---@field block_sizes integer[] The likeliest first.
---@field fixed Config The options of which it takes only one value.
---@field options Config Where to start for the rest of HPL.dat.
---@field devices string The variable that lists the GPUs that a process sees.
---@field cuts_n? boolean It solves only the whole blocks of the N that it is given.
---@field trial_env? table<string, string> Turns off what only a full run needs.

---@type table<string, GpuProgram>
local PROGRAMS = {
  amd = {
    name = "rocHPL",
    file = "rochpl",
    block_sizes = { 512, 384, 576, 640, 768, 896 },
    -- Only in column-major order does it keep a node's ranks together as a tile of the grid.
    fixed = { depth = 1, swap = 1, u = 0, equil = 0, pmap = 1 },
    options = { bcast = 0, pfact = 2, rfact = 2, nbmin = 32, ndiv = 2, l1 = 0 },
    devices = "ROCR_VISIBLE_DEVICES",
  },
  nvidia = {
    name = "NVIDIA's HPL",
    file = "hpl.sh",
    block_sizes = { 1024, 512, 768, 2048 },
    fixed = { depth = 1, bcast = 0, pfact = 2, rfact = 2, l1 = 1, u = 0, equil = 0 },
    options = { pmap = 1, swap = 1, swap_threshold = 192, nbmin = 2, ndiv = 2 },
    devices = "CUDA_VISIBLE_DEVICES",
    cuts_n = true,
    trial_env = { HPL_CUSOLVER_MP_TESTS = "0" }, -- It would test its parts before each solve.
  },
}

local LIVE_PANELS = 2
local DOUBLE_BYTES = 8

---@param gpus SiteGpus
---@return GpuProgram
function gpu_hpl.program(gpus)
  return PROGRAMS[gpus.vendor]
end

--- One rank for each GPU: a layout of the machine where one has that many, else equal shares of
--- neighbouring cores, under the name "gpu".
---@param machine Machine
---@param gpus SiteGpus
---@return Layout
function gpu_hpl.layout(machine, gpus)
  for _, name in ipairs({ "numa", "package", "l3", "core", "node" }) do
    if #layouts.find(machine, name).ranks == gpus.count then
      return layouts.find(machine, name)
    end
  end
  if gpus.count > machine.cores then
    failure.usage("%d GPUs need a core each, but a node has %d", gpus.count, machine.cores)
  end
  return { name = "gpu", ranks = hpl_space.equal_ranks(machine, gpus.count) }
end

--- A GPU cannot borrow from another, so all count as the fullest: its blocks of the matrix, and
--- the live panels of L and U.
---@param config Config It has n.
---@return number bytes Over all ranks.
function gpu_hpl.need(config)
  local nb = config.nb + 0.0
  local rows = math.ceil(config.n / nb / config.p) * nb
  local columns = math.ceil(config.n / nb / config.q) * nb + 1
  local panels = LIVE_PANELS * nb * (rows + columns + nb)
  return DOUBLE_BYTES * (rows * columns + panels) * config.p * config.q
end

--- The N to ask for, so that the program solves what it was asked.
---@param n integer
---@param nb integer
---@param gpus? SiteGpus
---@return integer
function gpu_hpl.solvable(n, nb, gpus)
  return gpus and gpu_hpl.program(gpus).cuts_n and math.max(n // nb, 1) * nb or n
end

--- The heights of the tiles into which rocHPL can cut this grid, one tile for each node.
---@param config Config
---@param gpus SiteGpus
---@return integer[] heights The squarest comes first. A program without tiles has none.
function gpu_hpl.tile_heights(config, gpus)
  return tables.map(gpus.vendor == "amd" and grids.of(gpus.count) or {}, function(tile)
    return config.p % tile[1] == 0 and config.q % tile[2] == 0 and tile[1] or nil
  end)
end

--- rocHPL checks a node's tile against the grid on its command line, also when it reads a file. So
--- one launch runs one grid. NVIDIA's hpl.sh takes the file as an option, and its xhpl as it is.
---@param config Config Its node_p, if any, is the height of the tile.
---@param gpus SiteGpus
---@param binary? string
---@return string[]
function gpu_hpl.arguments(config, gpus, binary)
  if gpus.vendor == "nvidia" then
    local is_bare = binary and files.basename(binary):find("^xhpl")
    return is_bare and { "HPL.dat" } or { "--dat", "HPL.dat" }
  end
  local height = config.node_p or gpu_hpl.tile_heights(config, gpus)[1]
  local width = gpus.count // height
  local words = { "-P", config.p, "-Q", config.q, "-p", height, "-q", width, "-i", "HPL.dat" }
  return tables.map(words, tostring)
end

--- Both programs give a node's n-th rank the n-th GPU that it sees. So all ranks get the same list,
--- and can still reach each other's memory.
---@param gpus SiteGpus
---@return table<string, string>
function gpu_hpl.env(gpus)
  return { [gpu_hpl.program(gpus).devices] = gpus.order and table.concat(gpus.order, ",") }
end

return gpu_hpl
