-- HPL: the built-in solver or the user's binary, tuned through HPL.dat and the layout of ranks.
local binary = require("search.benchmarks.hpl.external.binary")
local builtin = require("search.benchmarks.hpl.builtin")
local external_space = require("search.benchmarks.hpl.external.space")
local failure = require("support.failure")
local gemm = require("search.benchmarks.gemm.c")
local give_up = require("search.engine.give_up")
local host = require("host")
local hpl_files = require("search.benchmarks.hpl.files")
local hpl_memory = require("search.benchmarks.hpl.memory")
local hpl_space = require("search.benchmarks.hpl.space")
local kernel_problem = require("search.engine.kernel_problem")
local kernel_tune = require("search.engine.kernel_tune")
local deployment = require("search.benchmarks.hpl.deployment")
local sizes = require("search.benchmarks.hpl.sizes")
local tables = require("support.tables")
local text = require("support.text")
local tune_external = require("search.benchmarks.hpl.external.tune")

local GEMM_SHARE = 0.25 -- of HPL's time, when GEMM has not been tuned before it
local SMALLEST_N = 64

--- The pins for the update's GEMM, whose size and type are HPL's business.
---@param request Request
---@return Pins
local function gemm_pins(request)
  local pins = tables.merge(request.pins.gemm)
  pins.n, pins.type = nil, nil
  return pins
end

---@param context Context
---@return Config
local function gemm_guess(context)
  local target =
    kernel_problem.target(gemm, context.platform, { type = "double", mode = "node", share = 0 })
  return kernel_problem.guess(gemm, target, gemm_pins(context.request))
end

---@param context Context
---@return Config
local function guess(context)
  local space = context.request.hpl and external_space.new(context)
    or builtin.space(context, { "generated" })
  local machine, span = deployment.machine(context), deployment.span(context)
  return space:nearest(hpl_space.guesses(machine, {}, span)[1]) or {}
end

---@param context Context
---@param command string
local function refuse_impossible_sizes(context, command)
  local request, config = context.request, guess(context)
  local of_a_node = sizes.of_a_node(context)
  local shortage = not request.gpus
    and sizes.shortage(sizes.tightest(context.platform), request.memory, request.args.memory)
  if sizes.emitted(context, config) < SMALLEST_N then
    failure.usage(
      "--memory %s is too little for HPL, which needs %s%s",
      text.bytes(request.memory),
      text.bytes(of_a_node(sizes.with_n(config, SMALLEST_N))),
      shortage and "; " .. shortage or ""
    )
  end
  context.platform.warnings = tables.join(context.platform.warnings, { shortage or nil })
  -- For tune, --memory sizes the emitted N, and n only the solves.
  local capped = request.memory_given and command ~= "tune"
  local room = capped and request.memory or sizes.room(context) or math.huge
  local need = request.hpl_n and of_a_node(sizes.with_n(config, request.hpl_n)) or 0
  if need > room then
    failure.usage(
      "N = %d needs %s%s, but %s %s; the largest N that fits is %d",
      request.hpl_n,
      text.bytes(need),
      #context.platform.cluster.nodes > 1 and " of each node" or "",
      capped and "--memory is" or "this job may use",
      text.bytes(room),
      hpl_memory.largest_n(room, config, of_a_node)
    )
  end
end

--- Tunes GEMM for each kind of node that lacks a winner.
---@param session Session
---@param finish number of HPL
---@return boolean every kind has a winner
local function tune_gemm(session, finish)
  local gemm_finish = host.now() + GEMM_SHARE * (finish - host.now())
  for kind, kind_finish in kernel_tune.kinds(session, gemm_finish) do
    local has_winner = kind.store:ranking("gemm double node")
      or kernel_tune.headline(kind, gemm, gemm_pins(kind.request), kind_finish).standings[1]
    if not has_winner then
      return false
    end
  end
  return true
end

---@type Benchmark
return {
  name = "hpl",
  share = 4.5,

  parameters = function(context)
    local own = context.request.hpl and external_space.parameters(context)
      or { { "update", {}, doc = "the GEMM that updates the matrix" } }
    local size = { "n", {}, doc = "order of the measured solves" }
    return tables.join(
      hpl_space.parameters(context.platform.machine),
      { size },
      own,
      deployment.parameters(context)
    )
  end,

  check = function(context, command)
    if context.request.hpl then
      context.request.hpl_path = binary.find(context.request.hpl).path
    end
    gemm_guess(context)
    refuse_impossible_sizes(context, command)
  end,

  tune = function(session, finish)
    if session.request.hpl then
      return tune_external(session, function()
        return tune_gemm(session, finish)
      end, finish)
    end
    if not tune_gemm(session, finish) or host.interrupted() then
      give_up(session, "gemm")
    end
    builtin.tune(session, finish)
  end,

  run = function(session)
    builtin.run(session, gemm_guess)
  end,

  emit = function(context)
    local config = guess(context)
    config.n = context.request.hpl_n or sizes.emitted(context, config)
    local title = "Written by Flopsmith for any xhpl, from its model: nothing was measured"
    return { name = "HPL.dat", text = hpl_files.dat(config, title) }
  end,
}
