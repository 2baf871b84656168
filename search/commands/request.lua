-- Turns the options of tune, run and emit into a checked request, before any work is done.
local allocation = require("search.machine.cluster.allocation")
local baseline = require("search.benchmarks.hpl.baseline")
local boards = require("search.backends.fpga.boards")
local deployment = require("search.benchmarks.hpl.deployment")
local design_file = require("search.backends.fpga.design_file")
local devices = require("search.machine.devices")
local failure = require("support.failure")
local files = require("support.files")
local layouts = require("search.machine.layouts")
local quantities = require("support.quantities")
local read_pins = require("search.commands.pins")
local read_place = require("search.commands.place")
local read_starts = require("search.engine.starts")
local sizes = require("search.benchmarks.hpl.sizes")
local strategies = require("search.strategies.all")
local tables = require("support.tables")
local toolchain = require("generator.toolchain")
local tools = require("search.machine.tools")
local unused = require("search.commands.unused")

local context = {}

---@class Request
---@field pins table<string, Pins> by benchmark
---@field budget number seconds
---@field memory integer bytes of each node for the emitted N
---@field memory_given boolean
---@field hpl_n? integer
---@field seed integer
---@field evaluations? integer
---@field hpl? string the user's HPL program, as typed
---@field gpus? SiteGpus the site's, where that program runs on them
---@field hpl_path? string and as it was found
---@field sources table<string, string> the fingerprint of each user's benchmark, once checked
---@field everything boolean the command says `all`
---@field strategy string
---@field starts table<string, Config> the winners of the tune that --from names, by group
---@field from? string the HPL.dat that --from names
---@field baselines Config[] the tests of that HPL.dat
---@field args table the command line, for the options that only one back end has

--- The options that all three commands have.
---@param command table
function context.configure(command)
  command
    :option("--set", "Pin or narrow a parameter: nb=256, kc=256,384, or gemm.n=3000.")
    :argname("NAME=VALUES")
    :count("*")
  command
    :option("--memory", "Memory for HPL's N, such as 80% (the default) or 20G.")
    :argname("SIZE")
  command:option("--layout", "One rank per core, l3, numa, package or node."):argname("NAME")
  command
    :option("--backend", "Where kernels run: c (the default), opencl, intel-fpga or xilinx-fpga.")
    :argname("NAME")
  command:option("--device", "The OpenCL device, as machine numbers them."):argname("N")
  command
    :option("--board", "The FPGA board, which implies its back end: a name, or its file.")
    :argname("NAME")
end

--- The options of the commands that measure.
---@param command table
function context.configure_measuring(command)
  context.configure(command)
  allocation.configure(command)
  command:option("--site", "The site's profile: a name, or the path of its file."):argname("NAME")
  command:option("--blas", "One more BLAS library to try."):argname("PATH"):count("*")
  command:option("--seed", "Seed of the search and of the random inputs (default 1)."):argname("N")
end

--- A bitstream or a board implies its back end.
---@param args table
---@return string?
function context.backend(args)
  return args.backend
    or args.bitstream and design_file.backend_of(args.bitstream)
    or args.board and boards.load(args.board).backend
end

---@param args table
---@return number seconds
function context.budget(args)
  return quantities.budget(args.budget or "10m")
end

---@param found Context
---@param args table
local function add_hpl(found, args)
  local request, n = found.request, found.request.pins.hpl.n
  if n and #n > 1 then
    failure.usage("hpl takes one value for n, not %s", table.concat(n, ","))
  end
  request.hpl_n = n and quantities.count("n", n[1], 1)
  if args.from and not next(request.starts) then
    local configs, warnings =
      baseline.read(args.from, found.platform.machine, args.hpl ~= nil, deployment.span(found))
    request.from, request.baselines = args.from, configs
    found.platform.warnings = tables.join(found.platform.warnings, warnings)
  end
  if args.command ~= "emit" then
    found.platform.tools.mpirun = found.platform.allocation.launcher or toolchain.find("mpirun")
    toolchain.find("taskset")
    if not request.hpl then
      toolchain.require_own_mpi(found.platform.tools.mpirun)
      found.platform.tools.mpicc = toolchain.find("mpicc", found.platform.site)
    end
  end
end

--- Where --from names a folder. An HPL.dat is read with HPL's other options.
---@param path? string
---@param benchmarks Benchmark[]
---@return table<string, Config>
local function starts_from(path, benchmarks)
  if path and not files.kind(path) then
    failure.usage("--from: %s does not exist; name an earlier tune's folder or an HPL.dat", path)
  end
  local names = tables.field(benchmarks, "name")
  return path and files.kind(path) == "directory" and read_starts(path, names) or {}
end

---@param args table
---@param benchmarks Benchmark[]
---@return Request without its memory and pins, which depend on the nodes
local function read_request(args, benchmarks)
  return {
    budget = context.budget(args),
    memory_given = args.memory ~= nil,
    seed = quantities.count("--seed", args.seed or "1", 0),
    evaluations = args.evaluations and quantities.count("--evaluations", args.evaluations, 1),
    hpl = args.hpl,
    args = args,
    baselines = {},
    sources = {},
    everything = tables.index(tables.map(args.benchmarks or {}, string.lower), "all") ~= nil,
    strategy = quantities.name("strategy", args.strategy or "auto", strategies.names),
    starts = starts_from(args.from, benchmarks),
  }
end

--- Adds what depends on the nodes.
---@param found Context
---@param args table
---@param benchmarks Benchmark[]
local function complete_request(found, args, benchmarks)
  local request = found.request
  if args.layout then
    layouts.find(found.platform.machine, args.layout)
  end
  request.gpus = args.hpl and found.platform.site and found.platform.site.gpus
  local room, share, available = sizes.room(found)
  request.memory = quantities.memory(args.memory or share, room, available)
  request.pins = read_pins(args, benchmarks, found)
  if args.command == "run" and args.blas[1] and request.pins.gemm then
    request.pins.gemm.kernel = request.pins.gemm.kernel or { files.absolute(args.blas[1]) }
  end
  if next(request.starts) then
    table.insert(found.platform.warnings, "the searches start from the winners in " .. args.from)
  end
end

---@param args table
---@param benchmarks Benchmark[]
---@return Context
function context.read(args, benchmarks)
  local request, has = read_request(args, benchmarks), unused.uses(benchmarks)
  unused.check_options(args, has)
  local is_emit = args.command == "emit"
  local platform = read_place(args, is_emit or has.fpga, request.budget)
  local found = { request = request, platform = platform }
  found.platform.tools = is_emit and tools.assumed() or tools.find(found.platform, args.blas)
  if has.opencl then
    local kind = found.platform.cluster.kinds[1] or {}
    found.platform.device = devices.choose(args.device, kind.devices, kind.devices_note)
  end
  complete_request(found, args, benchmarks)
  if has.hpl then
    add_hpl(found, args)
  end
  for _, benchmark in ipairs(benchmarks) do
    benchmark.check(found, args.command)
  end
  unused.check_overridden(request, benchmarks)
  unused.check_nodes(found)
  return found
end

return context
