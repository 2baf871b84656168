-- The probe of HPL: the built-in solver, linked so that each node solves a problem of its own.
local Solver = require("search.benchmarks.hpl.builtin.solver")
local files = require("support.files")
local gemm = require("search.benchmarks.gemm.c")
local grids = require("support.grids")
local host = require("host")
local hpl_files = require("search.benchmarks.hpl.files")
local hpl_log = require("search.benchmarks.hpl.log")
local hpl_space = require("search.benchmarks.hpl.space")
local probing = require("search.commands.screen.probing")
local sizes = require("search.benchmarks.hpl.sizes")
local tables = require("support.tables")

local BLOCK = 192

---@param output string
---@param config Config
---@return Reading?
local function read_solve(output, config)
  local rows = hpl_log.parse(output).results
  local row = not rows[2] and rows[1]
  if not row or row.passed == nil or row.n ~= config.n then
    return nil
  elseif not hpl_log.is_verified(row) then
    local cause = "failed its residual check, with " .. (row.residual or "no number")
    return { status = "wrong", residual = row.residual, cause = cause }
  end
  local is_rate = row.gflops > 0 and row.gflops < math.huge
  return is_rate and { status = "ok", values = { hpl = row.gflops }, residual = row.residual }
    or nil
end

--- A tune's grid may be for many nodes, so only its layout and options are taken.
---@param session Session
---@param update string
---@param largest integer
---@return Config with n
local function solve_configuration(session, update, largest)
  local space = hpl_space.new(session.platform.machine, {}, { { "update", { update }, doc = "" } })
  local guess = hpl_space.guesses(session.platform.machine, { nb = BLOCK })[1]
  local wish = tables.merge(guess, session.request.starts.hpl or {})
  wish.layout = tables.index(space.values.layout, wish.layout) and wish.layout or guess.layout
  local ranks = #hpl_space.ranks(session.platform.machine, wish)
  if wish.p * wish.q ~= ranks then
    wish.p, wish.q = table.unpack(grids.of(ranks)[1])
  end
  local config = space:nearest(wish) or {}
  largest = math.min(largest, sizes.within_ulimit(session.platform.machine, config, 1))
  return sizes.with_n(config, math.min(sizes.filling(session.request.memory, config), largest))
end

--- The largest solve that fits the memory and lasts no longer than `seconds`.
---@param session Session
---@param name string
---@param plan {rate: number, seconds: number} GFLOP/s that are likely
---@param deadline number
---@return Probe?
return function(session, name, plan, deadline)
  local kernel = probing.configuration(session, gemm)
  local winner = (session.request.starts.hpl or {}).update
  local update = session.platform.tools.library(winner) and winner or kernel.kernel
  local config = solve_configuration(session, update, sizes.lasting(plan.seconds, plan.rate))
  local solver =
    Solver.new(session, { [kernel.kernel] = kernel }, session.platform.tools.libraries[1])
  local object = probing.build(session.runner, solver:update_recipe(config), deadline)
  if not object then
    return nil
  end
  local recipe = solver:link_recipe(config, object)
  table.insert(recipe.inputs, 2, host.lib_dir .. "/libxhpl-node.a")
  local binary, ranks =
    probing.build(session.runner, recipe, deadline),
    hpl_space.ranks(session.platform.machine, config)
  local env, seconds = solver:env(config), sizes.seconds(config.n, plan.rate)
  local script = probing.write_script(
    session,
    name,
    { argv = { binary }, ranks = ranks, env = env, uses_mpi = true }
  )
  files.write(files.dirname(script) .. "/HPL.dat", hpl_files.dat(config, "A screen of Flopsmith"))
  return binary
    and {
      script = script,
      per_node = #ranks,
      timeout = probing.START_SECONDS + 6 * seconds,
      least_seconds = probing.SHORT_TEST.least_seconds + 4 * seconds,
      config = config,
      read = function(output)
        return read_solve(output, config)
      end,
    }
end
