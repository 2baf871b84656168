-- HPL: the built-in solver or the user's binary, tuned through HPL.dat and the layout of ranks.
local binary = require("search.hpl.external.binary")
local builtin = require("search.hpl.builtin")
local external_space = require("search.hpl.external.space")
local failure = require("support.failure")
local gemm = require("search.benchmarks.gemm")
local host = require("host")
local hpl_files = require("generator.hpl_files")
local hpl_memory = require("search.models.hpl_memory")
local hpl_space = require("search.hpl.space")
local kernel_problem = require("search.engine.kernel_problem")
local kernel_tune = require("search.engine.kernel_tune")
local sizes = require("search.hpl.sizes")
local tables = require("support.tables")
local text = require("support.text")
local tune_external = require("search.hpl.external.tune")

local GEMM_SHARE = 0.25 -- of HPL's time, when GEMM has not been tuned before it
local SMALLEST_N = 64

--- The pins for the update's GEMM, whose size and type are HPL's business.
---@param context Context
---@return Pins
local function gemm_pins(context)
  local pins = tables.merge(context.request.pins.gemm)
  pins.n, pins.type = nil, nil
  return pins
end

---@param context Context
---@return Config
local function gemm_guess(context)
  local target = kernel_problem.target(context, { type = "double", mode = "node", share = 0 })
  return kernel_problem.guess(gemm, target, gemm_pins(context))
end

---@param context Context
---@return Config
local function guess(context)
  local space = context.request.hpl and external_space.new(context)
    or builtin.space(context, { "generated" })
  return space:nearest(hpl_space.guesses(context.machine, {})[1]) or {}
end

---@param context Context
---@param command string
local function refuse_impossible_sizes(context, command)
  local request, config = context.request, guess(context)
  if sizes.filling(request.memory, config) < SMALLEST_N then
    local least = text.bytes(sizes.memory(sizes.with_n(config, SMALLEST_N)))
    failure.usage(
      "--memory %s is too little for HPL, which needs %s",
      text.bytes(request.memory),
      least
    )
  end
  -- For tune, --memory sizes the emitted N, and n only the solves.
  local capped = request.memory_given and command ~= "tune"
  local room = capped and request.memory or context.machine.memory_bytes or math.huge
  local need = request.hpl_n and sizes.memory(sizes.with_n(config, request.hpl_n)) or 0
  if need > room then
    failure.usage(
      "N = %d needs %s, but %s %s; the largest N that fits is %d",
      request.hpl_n,
      text.bytes(need),
      capped and "--memory is" or "this job may use",
      text.bytes(room),
      hpl_memory.largest_n(room, config, sizes.memory)
    )
  end
end

---@type Benchmark
return {
  name = "hpl",
  share = 4.5,

  parameters = function(context)
    local own = context.request.hpl and external_space.parameters(context.tools)
      or { { "update", {}, doc = "the GEMM that updates the matrix" } }
    local size = { "n", {}, doc = "order of the measured solves" }
    return tables.join(hpl_space.parameters(context.machine), { size }, own)
  end,

  check = function(context, command)
    if context.request.hpl then
      binary.find(context.request.hpl)
    end
    gemm_guess(context)
    refuse_impossible_sizes(context, command)
  end,

  tune = function(session, finish)
    local function tuned_gemm()
      local gemm_finish = host.now() + GEMM_SHARE * (finish - host.now())
      return session.found["gemm double node"]
        or kernel_tune.headline(session, gemm, gemm_pins(session), gemm_finish)
    end
    if session.request.hpl then
      return tune_external(session, tuned_gemm, finish)
    end
    local found = tuned_gemm()
    if #found.standings == 0 or host.interrupted() then
      session:give_up("gemm")
    end
    builtin.tune(session, found, finish)
  end,

  run = function(session)
    builtin.run(session, gemm_guess(session))
  end,

  emit = function(context)
    local config = guess(context)
    config.n = context.request.hpl_n or sizes.filling(context.request.memory, config)
    local title = "Written by Flopsmith for any xhpl, from its model: nothing was measured"
    return { name = "HPL.dat", text = hpl_files.dat(config, title) }
  end,
}
