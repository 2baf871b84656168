-- The trials of an FPGA design: checks of its source, builds, and runs of its bitstreams.
-- Only a run on an FPGA is journalled as measured. Every other trial has the model's figure.
local Build = require("search.backends.fpga.build")
local cards = require("search.backends.fpga.cards")
local host = require("host")
local planner = require("search.backends.fpga.planner")
local tables = require("support.tables")
local text = require("support.text")
local trial = require("search.engine.trial")
local host_program = require("search.backends.fpga.host_program")

---@class FpgaTrials: BuildScope
---@field session Session
---@field cards Cards
---@field checks table<string, Trial> by circuit
---@field has_noted_ranks? boolean
local Trials = {}
Trials.__index = Trials

--- A run of a bitstream. Its `details` are what the device gave, whatever that device is.
---@class BitstreamRun: Measurement
---@field config Config as it was run
---@field target FpgaTarget likewise

--- Without FPGAs all ranks share this machine, which may be a login node.
local MOST_LOCAL_RANKS = 4

---@param session Session
---@param design FpgaDesign
---@param target FpgaTarget
---@return FpgaTrials
function Trials.new(session, design, target)
  return setmetatable({
    session = session,
    design = design,
    target = target,
    root = session.store.folder and session.store.folder.path,
    cards = cards.find(session, target),
    checks = {},
  }, Trials)
end

---@private
---@param stage string
---@param prediction FpgaPrediction
---@param device? Device
---@return Subject|{setup: string, basis: string}
function Trials:problem(stage, prediction, device)
  local row = planner.row(self.design, self.target, prediction)
  local conditions =
    { row.benchmark, row.board, row.nodes, row.config.n, stage, device and device.name }
  return {
    benchmark = row.benchmark,
    backend = row.backend,
    metric = row.metric,
    mode = row.mode,
    unit = row.unit,
    basis = stage == "run" and self.cards.is_fpga and "measured" or "predicted",
    setup = self.session.store:setup(conditions),
  }
end

--- The target for a device that is no FPGA. No source depends on the number of cards.
---@private
---@return FpgaTarget
function Trials:local_target()
  local nodes = self.target.nodes
  if nodes > MOST_LOCAL_RANKS and not self.has_noted_ranks then
    local format = "without FPGAs, %s is verified on %d ranks in place of %d"
    self.session.store:note(format, self.design.name, MOST_LOCAL_RANKS, nodes)
    self.has_noted_ranks = true
  end
  return tables.merge(self.target, { nodes = math.min(nodes, MOST_LOCAL_RANKS) })
end

--- Verifies the design's source at a small size, on a device that compiles it.
---@param prediction FpgaPrediction
---@param deadline? number
---@return Trial
function Trials:check(prediction, deadline)
  local design, target, device = self.design, self:local_target(), assert(self.cards.checker)
  local problem, config = self:problem("check", prediction, device), prediction.config
  local id = Build.hardware_of(self, config)
  local result = self.checks[id]
    or self.session.store.journal:last({
      type = "trial",
      setup = problem.setup,
      id = id,
      status = "ok",
    })
  if not result then
    local start, small = host.now(), design.small(config, target)
    local found = host_program.run(
      self.session,
      design,
      small,
      target,
      { device = device, deadline = deadline }
    )
    local passed = found.status == "ok"
    result = trial.record(self.session, problem, "search", {
      id = id,
      stage = "check",
      status = found.status,
      config = config,
      seconds = host.now() - start,
      log = found.log,
      value = passed and prediction.value or nil,
      details = passed and {
        device = device.name,
        n = small.n,
        ranks = target.nodes,
        validations = found.details.validations,
      } or nil,
    })
  end
  self.checks[id] = result
  return result
end

--- The first line says where the whole log is, and what went wrong.
---@param build Build
---@return string
local function log_of(build)
  local log, result = build:log(), assert(build.result)
  local at = log:lower():find("%f[%w]error%f[%W]")
  local cause = result.status == "timeout" and "stopped after " .. text.duration(result.limit)
    or at and log:sub(at, at + 200):match("[^\r\n]*")
    or log:sub(-200):match("([^\r\n]*)%s*$")
  return ("%s/build.log: %s\n%s"):format(build.name, cause, log)
end

--- As the journal has it: with a synthesis's clock and seed.
---@param build Build
---@return Config
local function config_of(build)
  local closure = build.stage == "hardware" and { fmax = build.fmax, seed = build.seed } or {}
  return tables.merge(build.config, closure)
end

--- Journals a build that has ended, unless this journal has it under this fingerprint.
---@param build Build
---@param prediction FpgaPrediction
function Trials:record(build, prediction)
  local problem, result = self:problem(build.stage, prediction), assert(build.result)
  local fields = { id = build.name, status = result.status }
  local known = tables.merge(fields, { type = "trial", setup = problem.setup })
  if not self.session.store.journal:last(known) then
    fields = tables.merge(fields, {
      stage = build.stage,
      config = config_of(build),
      seconds = result.seconds or 0,
      value = build:is_ok() and prediction.value or nil,
      details = result,
      log = not build:is_ok() and log_of(build) or nil,
    })
    trial.record(self.session, problem, "search", fields)
  end
end

--- A device that is no FPGA gets a small size, unless the user has set one. Its refusal of a
--- binary is no failure of the design, and is not journalled.
---@param prediction FpgaPrediction
---@param bitstream string path
---@param phase Phase
---@param build? Build that made it, in a tune
---@return BitstreamRun
function Trials:run(prediction, bitstream, phase, build)
  local design, device, is_fpga = self.design, assert(self.cards.runner), self.cards.is_fpga
  local target = is_fpga and self.target or self:local_target()
  local config =
    tables.merge(is_fpga and prediction.config or design.small(prediction.config, target))
  for _, name in ipairs({ "n", "batch" }) do
    config[name] = self.session.request.pins[design.name][name] and prediction.config[name]
      or config[name]
  end
  local options = { device = device, bitstream = bitstream, hosts = self.cards.hosts }
  local start = host.now()
  local found = host_program.run(self.session, design, config, target, options)
  if is_fpga or found.status ~= "compile" then
    local predicted =
      { status = found.status, log = found.log, value = found.value and prediction.value }
    local fields = {
      id = build and build.name,
      stage = "run",
      config = build and config_of(build) or prediction.config,
      seconds = host.now() - start,
    }
    local problem = self:problem("run", prediction, device)
    trial.record(self.session, problem, phase, tables.merge(is_fpga and found or predicted, fields))
  end
  return tables.merge(found, { config = config, target = target })
end

--- Whether its last run gave a wrong answer, in any call and on any machine.
---@param build Build
---@return boolean
function Trials:was_wrong(build)
  local last = self.session.store.journal:last({ type = "trial", stage = "run", id = build.name })
  return last ~= nil and last.status == "wrong"
end

return Trials
