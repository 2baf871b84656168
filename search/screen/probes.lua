-- The programs of a screen, each built once for a kind of node: the tuner's own workers and solver,
-- with the model's guess or the winners of a tune.
local Solver = require("search.hpl.builtin.solver")
local environment = require("generator.environment")
local failure = require("support.failure")
local files = require("support.files")
local gemm = require("search.benchmarks.gemm")
local generate = require("generator.solver")
local grids = require("support.grids")
local host = require("host")
local hpl_files = require("generator.hpl_files")
local hpl_log = require("results.hpl_log")
local hpl_space = require("search.hpl.space")
local kernel_problem = require("search.engine.kernel_problem")
local launch = require("search.hpl.launch")
local launchers = require("generator.launchers")
local layouts = require("search.machine.layouts")
local sizes = require("search.hpl.sizes")
local stream = require("search.benchmarks.stream")
local tables = require("support.tables")
local template = require("generator.template")
local text = require("support.text")
local workloads = require("search.engine.workload")

local probes = {}

--- One test, ready to start on any node of a kind.
---@class Probe
---@field script string what the launcher starts
---@field per_node integer ranks
---@field timeout number seconds after which a node has stopped answering
---@field least_seconds number that a launch is given, however short the budget
---@field read fun(output: string, code: integer?): Reading? only what the program itself concluded
---@field config? Config
---@field remarks? string[]
---@field usual {seconds: number?} of a launch that passed, on nodes of this kind

--- A session as it would be on one node of a kind: its machine, libraries and memory.
---@class KindSession: Session
---@field allocation Allocation

local NODE = { type = "double", mode = "node", share = 0 }
local START_SECONDS = 30 -- a launcher on a busy cluster
local SHORT_TEST = { timeout = START_SECONDS + 30, least_seconds = 8 }
local SAMPLES = 5
local WRONG = 3 -- the workers' exit status
local HPL_BLOCK = 192

---@class RankScript
---@field argv string[]
---@field ranks {cpus: integer[]}[] of one node; none for a process that is left unbound
---@field env? table<string, string>
---@field is_pair? boolean
---@field uses_mpi? boolean

---@param session KindSession
---@param name string of the probe's folder
---@param rank RankScript
---@return string path
local function write_script(session, name, rank)
  local folder = session.scratch .. "/" .. name
  local env = tables.merge(session.site and session.site.env or {}, rank.env or {})
  files.ensure_directory(folder)
  files.write(
    folder .. "/rank.sh",
    template.render("screen/rank.sh.in", {
      quote = text.shell_quote,
      folder = folder,
      command = table.concat(tables.map(rank.argv, text.shell_quote), " "),
      unit_size = rank.is_pair and 2 or 1,
      uses_mpi = rank.uses_mpi or false,
      cleared_prefixes = environment.cleared_prefixes,
      variables = tables.map(tables.keys(env), function(variable)
        return { name = variable, value = env[variable] }
      end),
      local_rank = launchers.style(session.allocation.launcher).local_rank,
      ranks = tables.map(tables.field(rank.ranks, "cpus"), function(cpus)
        return { cpus = text.cpu_list(cpus), threads = #cpus, places = environment.places(cpus) }
      end),
    })
  )
  return folder .. "/rank.sh"
end

---@param session Session
---@param recipe Recipe
---@param deadline number
---@return string? path nil when the time ran out
local function build(session, recipe, deadline)
  local built = session.cache:build({ recipe }, deadline)[1]
  if not built.path and built.status ~= "cut" then
    failure.work("a kernel of the screen did not build:\n%s", built.log)
  end
  return built.path
end

---@param session KindSession
---@param benchmark KernelBenchmark
---@return Config config
---@return Target target
local function configuration(session, benchmark)
  local machine = tables.merge(session.machine, { memory_bytes = session.request.memory })
  local target = kernel_problem.target({ machine = machine, tools = session.tools }, NODE)
  local winner = session.request.starts[benchmark.name .. " double node"] or {}
  local wish = tables.merge(kernel_problem.guess(benchmark, target, {}), winner)
  return kernel_problem.space(benchmark, target, {}):nearest(wish) or {}, target
end

--- The reading of a program that speaks the workers' protocol.
---@param output string
---@param code? integer
---@param workload Workload
---@param names string[] of its first figures
---@return Reading?
local function read_worker(output, code, workload, names)
  if code == WRONG then
    return { status = "wrong", cause = "gave a wrong result: " .. output:match("([^\n]*)\n$") }
  end
  local details = code == 0 and workloads.read(output, workload).details
  if not details then
    return nil
  end
  local values = {}
  for index, name in ipairs(names) do
    values[name] = details.rates[index]
  end
  return { status = "ok", values = values, residual = details.validations[1].error }
end

---@param session KindSession
---@param name string
---@param test "gemm"|"triad"
---@param deadline number
---@return Probe?
function probes.kernel(session, name, test, deadline)
  local benchmark = test == "gemm" and gemm or stream
  local config, target = configuration(session, benchmark)
  local variant, workload = benchmark.variant(config, target), benchmark.workload(config, target)
  local kernel = variant.library and variant.library.path
    or build(session, variant.recipe, deadline)
  workload.samples = math.max(workload.samples, SAMPLES)
  if test == "gemm" then
    -- HPL's update has a test of its own.
    workload.timed = tables.first(workload.timed, 1)
    workload.arguments.timed = table.concat(workload.timed[1].shape, ",")
  end
  local words = workloads.words(workload, target, kernel, session.request.seed)
  return kernel
    and tables.merge(SHORT_TEST, {
      script = write_script(session, name, {
        argv = tables.join({ host.lib_dir .. "/" .. workload.program }, words),
        ranks = workloads.placement(workload, target),
        env = variant.library and variant.library.env,
      }),
      per_node = 1,
      config = config,
      remarks = workload.remarks,
      read = function(output, code)
        return read_worker(output, code, workload, { test })
      end,
    })
end

--- Its ranks stay in the first NUMA domain, since a card is nearer to some cores than to others.
---@param session KindSession
---@param name string
---@param is_uniform boolean all nodes have the session's machine
---@return Probe
function probes.links(session, name, is_uniform)
  local workload =
    { timed = { { metric = "bandwidth" }, { metric = "latency" } }, samples = SAMPLES }
  local argv =
    { host.lib_dir .. "/links-c", "samples=" .. SAMPLES, "seed=" .. session.request.seed }
  local ranks = is_uniform and tables.first(layouts.find(session.machine, "numa").ranks, 1) or {}
  return tables.merge(SHORT_TEST, {
    script = write_script(
      session,
      name,
      { argv = argv, ranks = ranks, is_pair = true, uses_mpi = true }
    ),
    per_node = 1,
    read = function(output, code)
      -- Its check comes last, and stands even if another pair then holds up the launch.
      return read_worker(output, code == WRONG and code or 0, workload, { "bandwidth", "latency" })
    end,
  })
end

---@param output string
---@param config Config
---@return Reading?
local function read_solve(output, config)
  local rows = hpl_log.parse(output).results
  local row = not rows[2] and rows[1]
  if not row or row.passed == nil or row.n ~= config.n then
    return nil
  elseif not (row.passed and row.residual and row.residual < launch.THRESHOLD) then
    local cause = "failed its residual check, with " .. (row.residual or "no number")
    return { status = "wrong", residual = row.residual, cause = cause }
  end
  local is_rate = row.gflops > 0 and row.gflops < math.huge
  return is_rate and { status = "ok", values = { hpl = row.gflops }, residual = row.residual }
    or nil
end

--- A tune's grid may be for many nodes, so only its layout and options are taken.
---@param session KindSession
---@param update string
---@param largest integer
---@return Config with n
local function solve_configuration(session, update, largest)
  local space = hpl_space.new(session.machine, {}, { { "update", { update }, doc = "" } })
  local guess = hpl_space.guesses(session.machine, { nb = HPL_BLOCK })[1]
  local wish = tables.merge(guess, session.request.starts.hpl or {})
  wish.layout = tables.index(space.values.layout, wish.layout) and wish.layout or guess.layout
  local ranks = #hpl_space.ranks(session.machine, wish)
  if wish.p * wish.q ~= ranks then
    wish.p, wish.q = table.unpack(grids.of(ranks)[1])
  end
  local config = space:nearest(wish) or {}
  return sizes.with_n(config, math.min(sizes.filling(session.request.memory, config), largest))
end

--- The largest solve that fits the memory and lasts no longer than `seconds`.
---@param session KindSession
---@param name string
---@param plan {rate: number, seconds: number} GFLOP/s that are likely
---@param deadline number
---@return Probe?
function probes.hpl(session, name, plan, deadline)
  local kernel = configuration(session, gemm)
  local winner = (session.request.starts.hpl or {}).update
  local update = session.tools.library(winner) and winner or kernel.kernel
  local config = solve_configuration(session, update, sizes.lasting(plan.seconds, plan.rate))
  local solver = Solver.new(session, { [kernel.kernel] = kernel }, session.tools.libraries[1])
  local object = build(session, solver:update_recipe(config), deadline)
  if not object then
    return nil
  end
  local libraries = tables.distinct({ solver:library(config).path, solver.blis.path })
  local recipe = generate.link_recipe(object, session.tools.mpicc, libraries)
  table.insert(recipe.inputs, 2, host.lib_dir .. "/libxhpl-node.a")
  local binary, ranks = build(session, recipe, deadline), hpl_space.ranks(session.machine, config)
  local env, seconds = solver:env(config), sizes.seconds(config.n, plan.rate)
  local script =
    write_script(session, name, { argv = { binary }, ranks = ranks, env = env, uses_mpi = true })
  files.write(files.dirname(script) .. "/HPL.dat", hpl_files.dat(config, "A screen of Flopsmith"))
  return binary
    and {
      script = script,
      per_node = #ranks,
      timeout = START_SECONDS + 6 * seconds,
      least_seconds = SHORT_TEST.least_seconds + 4 * seconds,
      config = config,
      read = function(output)
        return read_solve(output, config)
      end,
    }
end

return probes
