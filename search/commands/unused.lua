-- The options of tune, run and emit that would have no effect. One that asks for work which would
-- not be done is refused. One that a script may pass to every benchmark gets a warning.
local all = require("search.benchmarks.catalog")
local console = require("support.console")
local failure = require("support.failure")
local files = require("support.files")
local preloads = require("search.benchmarks.hpl.external.preloads")
local tables = require("support.tables")

local unused = {}

--- What a command's benchmarks include. `hpl` and `blas` are of the C back end.
---@alias Uses table<"opencl"|"fpga"|"device"|"hpl"|"blas", boolean>

local FOR_HPL = "hpl on the C back end, which this command does not have"
local FOR_FPGAS = "--backend intel-fpga or xilinx-fpga"

--- Each option, what must be among the uses, and that in words.
local NEEDS = {
  { "device", "device", "--backend opencl" },
  { "board", "fpga", FOR_FPGAS },
  { "bitstream", "fpga", FOR_FPGAS },
  { "synthesis-timeout", "fpga", FOR_FPGAS, is_harmless = true },
  { "synthesis-jobs", "fpga", FOR_FPGAS, is_harmless = true },
  { "confirm", "hpl", FOR_HPL },
  { "hpl", "hpl", FOR_HPL },
  { "memory", "hpl", "hpl on the C back end; --set n= sizes the others", is_harmless = true },
  { "blas", "blas", "gemm and hpl on the C back end", is_harmless = true },
}

-- The parameters of GEMM that a library has too.
local OF_ANY_GEMM = { "kernel", "mode", "n", "type" }

---@param option string
---@param cause string
local function warn(option, cause)
  console.warn({ ("--%s has no effect here: %s"):format(option, cause) })
end

---@param benchmarks Benchmark[]
---@param name string
---@return boolean
local function has_in_c(benchmarks, name)
  local benchmark = tables.named(benchmarks, name)
  return benchmark ~= nil and not benchmark.backend
end

---@param benchmarks Benchmark[]
---@return Uses
function unused.uses(benchmarks)
  local opencl = tables.index(tables.field(benchmarks, "backend"), "opencl") ~= nil
  local fpga, hpl = all.is_fpga((benchmarks[1] or {}).backend), has_in_c(benchmarks, "hpl")
  local blas = hpl or has_in_c(benchmarks, "gemm")
  return { opencl = opencl, fpga = fpga, device = opencl or fpga, hpl = hpl, blas = blas }
end

--- Those that none of the benchmarks has any use for.
---@param args table
---@param uses Uses
function unused.check_options(args, uses)
  for _, need in ipairs(NEEDS) do
    local value = args[need[1]:gsub("-", "_")]
    if value and (type(value) ~= "table" or value[1]) and not uses[need[2]] then
      if not need.is_harmless then
        failure.usage("--%s is for %s", need[1], need[3])
      end
      warn(need[1], "it is for " .. need[3])
    end
  end
  if args.from and uses.fpga then
    failure.usage("--from is not for FPGAs, whose search starts from the model; --set narrows it")
  elseif args.from and files.kind(args.from) ~= "directory" and not uses.hpl then
    failure.usage("--from %s: a file is for hpl on the C back end; name a tune's folder", args.from)
  elseif args.command == "run" and args.seed and uses.hpl then
    warn("seed", "hpl's matrix is the standard one")
  elseif args.command == "emit" and args.device and uses.fpga then
    warn("device", "it picks a card to run on, and a design is for any of its --board")
  end
end

--- A winner is of use to the same benchmark on the same back end.
---@param request Request
---@param benchmarks Benchmark[]
local function refuse_foreign_starts(request, benchmarks)
  local usable = tables.find(tables.keys(request.starts), function(group)
    local benchmark, last = tables.named(benchmarks, group:match("^%S+")), group:match("%S+$")
    local is_alike = benchmark and (benchmark.backend == "opencl") == (last == "opencl")
    return is_alike and not all.is_fpga(last)
  end)
  if next(request.starts) and not usable then
    failure.usage("--from: the winners in %s are of another back end", request.args.from)
  end
end

---@param words? string[] of a pin
---@param path string
---@return boolean
local function allows(words, path)
  return not words
    or tables.index(words, path) ~= nil
    or tables.index(words, preloads.tuned_over(path)) ~= nil
end

--- Those that the site or another option leaves without effect.
---@param request Request
---@param benchmarks Benchmark[]
function unused.check_overridden(request, benchmarks)
  refuse_foreign_starts(request, benchmarks)
  local gemm, hpl = request.pins.gemm or {}, request.pins.hpl or {}
  local hpl_blas = request.hpl and (request.gpus and { preloads.INSTALLED } or hpl.blas)
  local has_gemm = has_in_c(benchmarks, "gemm")
    or not hpl_blas
    or tables.find(hpl_blas, preloads.is_tuned)
  if not has_gemm and next(gemm) then
    local format = "--set %s is for GEMM, but this binary will not get the tuned one"
    failure.usage(format, tables.keys(gemm)[1])
  end
  for _, name in ipairs(allows(gemm.kernel, "generated") and {} or tables.keys(gemm)) do
    if not tables.index(OF_ANY_GEMM, name) then
      failure.usage("--set %s is for the generated GEMM, not for %s", name, gemm.kernel[1])
    end
  end
  local args = request.args
  local is_laid_out = tables.find(benchmarks, function(benchmark)
    return request.pins[benchmark.name].layout
  end)
  if args.layout and not is_laid_out then
    warn("layout", table.concat(tables.field(benchmarks, "name"), " or ") .. " has no layouts")
  end
  for _, word in ipairs(unused.uses(benchmarks).blas and args.blas or {}) do
    local path = files.absolute(word)
    local is_tried = has_gemm and allows(gemm.kernel, path)
      or request.hpl and allows(hpl_blas, path)
      or hpl.update and allows(hpl.update, path)
    if not is_tried then
      local cause = request.gpus and "HPL on GPUs keeps its own"
        or args.command == "run" and args.blas[2] and "run times one library; tune compares several"
        or "--set leaves it out"
      warn("blas " .. word, cause)
    end
  end
end

--- A tune shares its trials out among the nodes, but a run spans them only with ranks on CPUs.
---@param found Context whose benchmarks have been checked
function unused.check_nodes(found)
  local args, spans = found.request.args, found.platform.tools.mpirun and not found.platform.device
  if args.command == "run" and args.nodes and #found.platform.cluster.nodes > 1 and not spans then
    warn("nodes", "this run takes one node; screen tests each")
  end
end

return unused
