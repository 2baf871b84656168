-- Runs a row of HPL again, on the built-in solver or on the user's binary.
local Account = require("search.commands.reproduce.account")
local Folder = require("results.folder")
local Solver = require("search.benchmarks.hpl.builtin.solver")
local binary = require("search.benchmarks.hpl.external.binary")
local deployment = require("search.benchmarks.hpl.deployment")
local emitted_dat = require("results.emitted_dat")
local failure = require("support.failure")
local files = require("support.files")
local gemm = require("search.benchmarks.gemm.c")
local kernel = require("search.commands.reproduce.kernel")
local kernel_problem = require("search.engine.kernel_problem")
local preloads = require("search.benchmarks.hpl.external.preloads")
local runner = require("search.benchmarks.hpl.external.runner")
local sizes = require("search.benchmarks.hpl.sizes")
local tables = require("support.tables")
local text = require("support.text")
local toolchain = require("generator.toolchain")

local hpl = {}

local START_SECONDS = 600 -- hpcc runs its other benchmarks first
local TIMES_AS_LONG = 100 -- as in the tune, after which a binary counts as hung

---@class HplRerun
---@field stage RerunStage
---@field session Session
---@field search Row the winner's, which says what ran
---@field config Config
---@field account Account
---@field files WantedFile[]

---@param rerun HplRerun
---@param kind Session
---@return RosterKind
local function recorded_kind(rerun, kind)
  return tables.find(rerun.stage.tuned.kinds, function(recorded)
    return rerun.stage:matches(kind, recorded)
  end) or failure.work("the tune had no node of the kind %s", kind.platform.machine.cpu)
end

--- The best generated GEMM of a kind, unless a configuration is given.
---@param rerun HplRerun
---@param kind Session
---@param config? Config
---@return Config
---@return Target
local function gemm_of(rerun, kind, config)
  local row = tables.find(recorded_kind(rerun, kind).results, function(row)
    return row.benchmark == "gemm" and row.backend == "c" and row.metric == "double"
  end)
  config = config or row and row.mode == "node" and row.kernel and row.kernel.config or nil
  local target =
    kernel_problem.target(gemm, kind.platform, { type = "double", mode = "node", share = 0 })
  local wanted = tables.merge(config or failure.work("the journal does not have its GEMM"))
  wanted.n = nil
  return kernel.admit(gemm, target, wanted, rerun.account), target
end

---@param rerun HplRerun
---@param kind Session
---@return Solver
local function solver_of(rerun, kind)
  local recorded, search = recorded_kind(rerun, kind), rerun.search
  local is_first = recorded == rerun.stage.tuned.kinds[1]
  local origin = is_first and search.kernel or (search.other_kernels or {})[recorded.fingerprint]
  local won = origin and origin.config.kernel or is_first and search.config.update or "generated"
  local update = (is_first or rerun.config.update == Solver.UNTUNED) and rerun.config.update or won
  local kernels = {}
  if update == "generated" then
    kernels.generated = gemm_of(rerun, kind, won == update and origin and origin.config or nil)
  elseif update ~= Solver.UNTUNED then
    kernel.require_library(kind.platform.tools, update, rerun.account)
  end
  local blis = origin and kernel.require_library(kind.platform.tools, origin.blas, rerun.account)
    or kind.platform.tools.libraries[1]
  local solver = Solver.new(kind, kernels, blis)
  solver.updates = { update }
  if update == won then
    local source = solver:update_recipe({ update = update }).source
    local file = { file = "kernels/hpl-update.c", sha256 = origin and origin.sha256, text = source }
    table.insert(rerun.files, tables.merge(file, { kind = recorded }))
    table.insert(rerun.files, { file = "xhpl", kind = recorded, is_program = true })
  end
  return solver
end

---@param rerun HplRerun
---@return fun(): Measurement
local function builtin(rerun)
  local session, solvers = rerun.session, {}
  toolchain.require_own_mpi(session.platform.tools.mpirun)
  session.platform.tools.mpicc = session.platform.tools.mpicc
    or toolchain.find("mpicc", session.platform.site)
  for _, kind in ipairs(session:kinds()) do
    solvers[kind.platform.kind] = solver_of(rerun, kind)
  end
  solvers[1].kinds = solvers
  local config = tables.merge(rerun.config, { update = solvers[1].updates[1] })
  return function()
    return solvers[1]:solve(config, math.huge)
  end
end

--- The tuned library is built again, into a folder that stands for the tune's.
---@param rerun HplRerun
local function provide_blas(rerun)
  local session, name = rerun.session, rerun.config.blas
  local plain = name:match("^flopsmith%+(.*)") or name
  for _, kind in ipairs(session:kinds()) do
    if plain ~= preloads.INSTALLED then
      kernel.require_library(kind.platform.tools, plain, rerun.account)
    end
    if preloads.is_tuned(name) then
      local recipe = gemm.variant(gemm_of(rerun, kind)).recipe
      local built = session.runner.cache:build({ recipe })[1]
      kind.store.folder = Folder.open(files.temporary_directory(rerun.stage.work), function() end)
      kind.store.folder:install(preloads.TUNED_FILE, built.path or failure.work("%s", built.log))
      local file =
        { file = preloads.TUNED_FILE, kind = recorded_kind(rerun, kind), is_program = true }
      table.insert(rerun.files, file)
    end
  end
end

---@param rerun HplRerun
---@param row Row
---@return fun(): Measurement
local function external(rerun, row)
  local search, config = rerun.search, rerun.config
  local program = binary.find(rerun.stage.args.hpl)
  rerun.account:add("binary", program.path, search.binary_sha256, program.sha256)
  provide_blas(rerun)
  local timeout = START_SECONDS + TIMES_AS_LONG * sizes.seconds(config.n, row.value)
  local limits = { timeout = timeout, deadline = math.huge, traced = false }
  return function()
    return runner.run(rerun.session, program, { tests = { config }, options = config }, limits)[1]
  end
end

---@param session Session
---@param row Row
local function require_room(session, row)
  local count, config = #session.platform.cluster.nodes, row.config
  kernel.require_same_size(row, { nodes = count, threads = row.threads })
  local has_cores = session.request.gpus
    or config.p * config.q <= count * deployment.span(session).most_ranks
  local threads = has_cores and deployment.threads(session, config)
    or count * session.platform.machine.cores
  kernel.require_same_size(row, { nodes = count, threads = threads })
  local need, room = sizes.of_a_node(session)(config), sizes.room(session) or math.huge
  if need > room then
    failure.work("it needs %s, and this job may use %s", text.bytes(need), text.bytes(room))
  end
end

---@type Preparer
function hpl.prepare(stage, winner)
  local row, session = winner.rows[1], stage:session_for(winner)
  local search, emitted = table.unpack(winner.record.rows)
  session.request.gpus = row.gpus
    and (
      session.platform.site and session.platform.site.gpus
      or failure.work("it ran on GPUs; name their --site")
    )
  if not row.config[search.config.update and "update" or "blas"] then
    failure.work("the journal does not say what did its updates")
  end
  require_room(session, row)
  session.platform.tools.mpirun = session.platform.allocation.launcher or toolchain.find("mpirun")
  toolchain.find("taskset")
  local rerun = { stage = stage, session = session, search = search, config = row.config }
  rerun.account, rerun.files = Account.new(winner), {}
  local measure = search.config.update and builtin(rerun) or external(rerun, row)
  local dat = emitted and emitted_dat(emitted, stage.tuned.document.machine)
  local scripts = { { file = "HPL.dat", text = dat }, { file = "run-hpl.sh", is_program = true } }
  return {
    account = rerun.account,
    files = row.metric == "search" and tables.join(scripts, rerun.files) or {},
    is_long = row.metric == "emitted",
    run = function()
      local result = measure()
      return result, { { metric = row.metric, value = result.value } }
    end,
  }
end

return hpl
