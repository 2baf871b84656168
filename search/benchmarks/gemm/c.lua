-- Matrix multiplication. One trial times a square product and HPL's update, and ranks by both.
local ceiling = require("search.benchmarks.ceiling")
local common = require("search.benchmarks.common")
local hpcc = require("search.benchmarks.hpcc")
local isa = require("generator.isa")
local tables = require("support.tables")

local USUAL_CACHES = { l1 = 32 << 10, l2 = 512 << 10, l3 = 8 << 20 }
local UPDATE_DEPTH = 256
local ROWS = { 2, 4, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96 }
local BLOCK_ROWS = { 48, 64, 80, 96, 120, 144, 160, 192, 240, 288, 336, 384, 480, 576, 768 }

--- How many threads one process has.
---@param target Target
---@return integer
local function threads(target)
  return target.ranks and 1 or #target.cpus
end

--- The largest n at which three matrices take this share of the job's memory.
---@param target Target
---@param share number
---@return integer
local function largest_size(target, share)
  local bytes = share * common.memory_bytes(target) / (target.ranks and #target.ranks or 1)
  return math.floor(math.sqrt(bytes / (3 * isa.element_bytes[target.goal.type])))
end

--- A product that takes about a tenth of a second.
---@param target Target
---@return integer
local function default_size(target)
  local width = threads(target) * isa.lanes(target.machine.isa, target.goal.type)
  return math.min(math.floor(850 * width ^ (1 / 3)) // 50 * 50, largest_size(target, 0.1))
end

--- Tiles as { vectors, columns }, likeliest first. Each has enough sums to hide the latency of a
--- multiply-add, few loads for each, and a register to spare.
---@param set string
---@return integer[][]
local function tiles(set)
  if set == "neon" then
    return { { 4, 6 }, { 3, 8 }, { 5, 4 } }
  elseif isa.sets[set].registers == 32 then
    return { { 3, 8 }, { 4, 6 }, { 2, 12 } }
  elseif set == "portable" then
    return { { 2, 4 }, { 2, 6 }, { 3, 3 } }
  end
  return { { 2, 6 }, { 3, 4 } }
end

--- Guesses the tile and the blocks. A sliver of B takes under half of L1. A block of A takes three
--- eighths of L2, through which B, C and the next block pass too.
---@param machine Machine
---@param set string
---@param element "double"|"float"
---@return Config[] likeliest first
local function modelled(machine, set, element)
  local caches, bytes = tables.merge(USUAL_CACHES, machine.caches), isa.element_bytes[element]
  return tables.map(tiles(set), function(tile)
    local mr, nr = tile[1] * isa.lanes(set, element), tile[2]
    local kc = math.max(256, math.min(512, caches.l1 // 2 // (nr * bytes) // 128 * 128))
    return {
      isa = set,
      mr = mr,
      nr = nr,
      kc = kc,
      mc = math.min(caches.l2 * 3 // 8, 768 << 10) // (kc * bytes),
      nc = math.max(caches.l3 // 2 // (kc * bytes), 2040),
      -- With one L3, the threads can all read one packed panel of B from it.
      partition = #machine.layouts[2].ranks == 1 and "shared" or "grid",
    }
  end)
end

---@type KernelBenchmark
return {
  name = "gemm",
  backend = require("search.backends.c"),
  share = 4.5,
  library = "libflopsmith_blas.so",
  goals = {
    { type = "double", mode = "node", share = 13 },
    { type = "double", mode = "single", share = 3 },
    { type = "double", mode = "star", share = 1.5, trials = 3, on_request = true },
    { type = "float", mode = "node", share = 2.5 },
    { type = "float", mode = "single", share = 1.5 },
  },

  parameters = function(target)
    local kernels = tables.join({ "generated" }, tables.field(target.tools.libraries, "name"))
    local partitions = threads(target) > 1 and { "shared", "grid" } or { "shared" }
    local depths = { 128, 192, 256, 320, 384, 512, 768 }
    return {
      { "mc", BLOCK_ROWS, range = { 1, 8192 }, doc = "rows of a packed block of A" },
      { "kc", depths, range = { 1, 4096 }, doc = "depth of a packed panel" },
      { "prefetch_a", { 0, 4, 8, 16 }, range = { 0, 256 }, doc = "steps that A is fetched ahead" },
      { "prefetch_c", { "ahead", "spread", "first", "none" }, doc = "when a tile of C is fetched" },
      { "partition", partitions, also = { "grid" }, doc = "threads share B, or split C in a grid" },
      { "nr", tables.range(2, 14), range = { 1, 30 }, doc = "columns of C kept in registers" },
      { "mr", ROWS, range = { 1, 128 }, doc = "rows of C kept in registers" },
      { "unroll", { 4, 1, 2, 8 }, range = { 1, 32 }, doc = "steps in one loop iteration" },
      { "sweep", { 1, 2, 4, 16 }, range = { 1, 64 }, doc = "slivers of B that one of A meets" },
      { "nc", { 1020, 2040, 4080, 8160 }, range = { 1, 32768 }, doc = "columns of a panel of B" },
      { "pack_run", { 8, 1, 4, 16 }, range = { 1, 256 }, doc = "columns packed side by side" },
      { "prefetch_b", { 1, 0 }, doc = "fetch the next sliver of B" },
      { "prefetch_block", { 1, 0 }, doc = "fetch the next block of A" },
      { "form", { "assembly", "compiler" }, doc = "the tile in assembly, or in C" },
      { "compiler", tables.field(target.tools.compilers, "name"), doc = "C compiler" },
      { "optimize", { 2, 3 }, doc = "the compiler's -O level" },
      { "huge_pages", { 1, 0 }, doc = "pack into huge pages" },
      common.isa_parameter(target, true),
      { "kernel", kernels, doc = "generated code, or a library" },
      { "direct_rows", { 320 }, range = { 0, 4096 }, doc = "up to this m, B is not packed" },
      common.type_parameter(target),
      {
        "n",
        { default_size(target) },
        range = { 1, largest_size(target, 0.9) },
        limited_by = "the largest that fits this job's memory for gemm",
        doc = "order",
      },
    }
  end,

  constraints = {
    ["this CPU runs the instruction set"] = common.cpu_runs_isa,
    ["a tile is whole vectors"] = function(c)
      local lanes = isa.lanes(c.isa, c.type)
      return c.mr % lanes == 0 and (c.isa ~= "neon" or c.nr % lanes == 0)
    end,
    ["a tile fits the registers"] = function(c)
      -- They hold the sums, one operand whole, and one piece of the other.
      local vectors = c.mr // isa.lanes(c.isa, c.type)
      return vectors * c.nr + math.min(vectors, c.nr) + 1 <= isa.sets[c.isa].registers
    end,
    ["blocks hold at least one tile"] = function(c)
      return c.mc >= c.mr and c.nc >= c.nr
    end,
    ["the assembly form is for x86"] = function(c)
      return isa.sets[c.isa].x86 or c.form ~= "assembly"
    end,
  },

  canonical = function(c)
    return c.kernel == "generated" and c or { kernel = c.kernel, type = c.type, n = c.n }
  end,

  guesses = function(target, earlier)
    local guesses = modelled(target.machine, common.likely_isa(target), target.goal.type)
    local libraries = tables.map(target.tools.libraries, function(library)
      return { kernel = library.name }
    end)
    if earlier then
      local best_library = tables.filter(earlier, function(config)
        return config.kernel ~= "generated"
      end)
      return tables.join({ earlier[1], guesses[1] }, tables.first(best_library, 1))
    end
    -- The user's libraries and the likeliest BLIS come early, so that a short search has them too.
    local early = tables.filter(libraries, function(library)
      return library == libraries[1] or not library.kernel:find("^blis")
    end)
    local late = target.goal.type == "double" and libraries or {}
    return tables.join({ guesses[1] }, early, guesses, late)
  end,

  variant = function(config, target)
    local library = target.tools.library(config.kernel)
    local flags = { "-fopenmp", "-shared", "-fPIC", "-Wl,-z,nodelete" }
    if library then
      return { library = library }
    end
    local variant = common.variant("c/gemm.c.in", config, target.tools, flags)
    variant.recipe.libraries = { "-ldl" }
    return variant
  end,

  workload = function(c, target)
    local n = c.n
    -- The update has as many flops as the square product, unless memory is too short for that.
    local side = math.floor(n * math.sqrt(n / UPDATE_DEPTH))
    side = math.max(n, math.min(side // 100 * 100, largest_size(target, 0.6)))
    local mc, kc, nc = c.mc or 256, c.kc or 256, c.nc or 4080
    local square, update = { n, n, n }, { side, side, UPDATE_DEPTH }
    local prefix = c.type == "double" and hpcc.key_prefix(target) or nil
    local key = prefix and prefix .. "DGEMM_Gflops"
    return {
      program = target.ranks and "gemm-c" or "worker",
      arguments = {
        benchmark = "gemm",
        type = c.type,
        library = c.kernel ~= "generated" and 1 or nil,
        timed = common.shapes({ square, update }),
        -- Odd sizes that cross each block, alone and in both ways of threading.
        checked = common.shapes({
          { 2 * mc + 3, 37, 2 * kc + 1 },
          { 19, 2 * nc + 5, 9 },
          { 2 * mc * threads(target) + 7, 461, 23 },
        }),
        sample_seconds = 0.02,
      },
      timed = {
        { metric = c.type, shape = square, fields = { hpcc_key = key } },
        { metric = c.type == "double" and "update" or "float-update", shape = update },
      },
      samples = 2,
      remarks = key and hpcc.too_small("the matrices", 24 * n * n, target),
      flops = 4 * n ^ 3,
    }
  end,

  details = function(found, target)
    local tried = tables.field(tables.field(found.trials, "config"), "kernel")
    local untried = tables.filter(tables.field(target.tools.libraries, "name"), function(name)
      return not tables.index(tried, name)
    end)
    return { untried_libraries = untried[1] and untried }
  end,

  ceiling = ceiling.exceeded,
}
