-- Refuses the options of tune, run and emit that would have no effect on what the command does.
local all = require("search.benchmarks.all")
local failure = require("support.failure")
local files = require("support.files")
local preloads = require("search.hpl.external.preloads")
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
  { "synthesis-timeout", "fpga", FOR_FPGAS },
  { "synthesis-jobs", "fpga", FOR_FPGAS },
  { "confirm", "hpl", FOR_HPL },
  { "hpl", "hpl", FOR_HPL },
  { "memory", "hpl", FOR_HPL .. "; --set n= sizes the others" },
  { "blas", "blas", "gemm and hpl on the C back end, which this command does not have" },
}

-- The parameters of GEMM that a library has too.
local OF_ANY_GEMM = { "kernel", "mode", "n", "type" }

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
  local fpga, hpl = all.is_fpga(benchmarks[1].backend), has_in_c(benchmarks, "hpl")
  local blas = hpl or has_in_c(benchmarks, "gemm")
  return { opencl = opencl, fpga = fpga, device = opencl or fpga, hpl = hpl, blas = blas }
end

--- Those that none of the benchmarks has any use for.
---@param args table
---@param uses Uses
function unused.refuse_options(args, uses)
  for _, need in ipairs(NEEDS) do
    local value = args[need[1]:gsub("-", "_")]
    if value and (type(value) ~= "table" or value[1]) and not uses[need[2]] then
      failure.usage("--%s is for %s", need[1], need[3])
    end
  end
  if args.from and uses.fpga then
    failure.usage("--from is not for FPGAs, whose search starts from the model; --set narrows it")
  elseif args.from and files.kind(args.from) ~= "directory" and not uses.hpl then
    failure.usage("--from %s: a file is for hpl on the C back end; name a tune's folder", args.from)
  elseif args.command == "run" and args.seed and uses.hpl then
    failure.usage("--seed is not for run hpl, whose matrix is the standard one")
  elseif args.command == "run" and args.blas[2] then
    failure.usage("run times one --blas; tune compares several")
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
function unused.refuse_overridden(request, benchmarks)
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
  for _, word in ipairs(request.args.blas or {}) do
    local path = files.absolute(word)
    local is_tried = has_gemm and allows(gemm.kernel, path)
      or request.hpl and allows(hpl_blas, path)
      or hpl.update and allows(hpl.update, path)
    if not is_tried then
      local cause = request.gpus and "HPL on GPUs keeps its own" or "--set leaves it out"
      failure.usage("--blas %s would not be tried: %s", word, cause)
    end
  end
end

--- A tune shares its trials out among the nodes, but a run spans them only with ranks on CPUs.
---@param found Context whose benchmarks have been checked
function unused.refuse_idle_nodes(found)
  local args, spans = found.request.args, found.tools.mpirun and not found.device
  if args.command == "run" and args.nodes and #found.cluster.nodes > 1 and not spans then
    failure.usage("--nodes %s: this run takes one node; screen tests each", args.nodes)
  end
end

return unused
