-- The baseline of a tune that was given none: what a user gets without tuning.
local Solver = require("search.benchmarks.hpl.builtin.solver")
local deployment = require("search.benchmarks.hpl.deployment")
local host = require("host")
local hpl_dat = require("search.benchmarks.hpl.dat")
local problems = require("search.benchmarks.hpl.builtin.problems")
local tables = require("support.tables")
local trial = require("search.engine.trial")

local untuned = {}

---@class Untuned
---@field config Config
---@field name string says exactly what it is
---@field slowdown number how many times as long as the tuned solver it takes

local NB = 192 -- as calculators of HPL.dat suggest
local LEAST_SECONDS, LEAST_LAUNCHES = 8, 20 -- that the search must have time for
local PROBE_SHARE = 0.2 -- of its time, at most

--- BLIS takes its generic kernels on a CPU that it does not know, and the gain is then mostly that.
---@param tune BuiltinTune
---@param config Config
---@return string
local function name_of(tune, config)
  local library, system = tune.solver.blis.name, tune.session.platform.machine.system or {}
  local picked = not os.getenv("BLIS_ARCH_TYPE") and (system.blas_kernels or {}).BLIS
  if library:find("^blis") then
    library = ("BLIS on the kernels that it picks itself%s"):format(
      picked and " (" .. picked .. ")" or ""
    )
  end
  local ranks = config.layout == "core" and "a rank for each core"
    or "a rank for each core of the smallest node"
  local format = "the built-in solver untuned: %s, %d x %d, NB %d, netlib's options, %s"
  return format:format(ranks, config.p, config.q, config.nb, library)
end

--- One small solve shows that it works, and what its runs will cost. Without one, the user is told.
---@param tune BuiltinTune
---@param first Standing the tuned solver's first solve
---@param finish number
---@param launch_seconds number
---@return Untuned?
function untuned.probe(tune, first, finish, launch_seconds)
  local session, seconds = tune.session, finish - host.now()
  local own = { nb = NB, update = Solver.UNTUNED }
  local config = tables.merge(hpl_dat.defaults, deployment.rank_per_core(session), own)
  local result = { status = "cut" }
  if seconds >= math.max(LEAST_SECONDS, LEAST_LAUNCHES * launch_seconds) then
    session.store.progress:stage("hpl untuned run")
    local problem = problems.solves(tune, first.config.n)
    result = trial.run(session, problem, "race", config, host.now() + PROBE_SHARE * seconds)
  end
  if result.status ~= "ok" then
    untuned.excuse(session.store, "the untuned settings", result.status ~= "cut")
    return nil
  end
  local slowdown = math.max(first.value / result.value, 1)
  return { config = config, name = name_of(tune, config), slowdown = slowdown }
end

--- Says why there is no gain over a baseline.
---@param store Store
---@param name string
---@param has_failed boolean
function untuned.excuse(store, name, has_failed)
  if not host.interrupted() then
    local cause = has_failed and "failed" or "need a larger --budget"
    store:note("no gain is reported: %s %s", name, cause)
  end
end

return untuned
