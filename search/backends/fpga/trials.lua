-- The trials of an FPGA design: checks of its source, builds, and runs of its bitstreams.
-- Only a run on an FPGA is journalled as measured. Every other trial has the model's figure.
local cards = require("search.backends.fpga.cards")
local failure = require("support.failure")
local fpga_rows = require("search.backends.fpga.rows")
local give_up = require("search.engine.give_up")
local host = require("host")
local host_program = require("search.backends.fpga.host_program")
local planner = require("search.backends.fpga.planner")
local projects = require("search.backends.fpga.project")
local rows = require("search.engine.rows")
local tables = require("support.tables")
local text = require("support.text")
local trial = require("search.engine.trial")

---@class FpgaTrials
---@field session Session The engine needs it to start a program and to record a trial.
---@field store Store
---@field design FpgaDesign
---@field target FpgaTarget
---@field pins Pins
---@field cards Cards
---@field checks table<string, Trial> By circuit.
local Trials = {}
Trials.__index = Trials

--- A run of a bitstream. Its `details` are what the device gave, whatever that device is.
---@class BitstreamRun: Measurement
---@field variant FpgaVariant As it was run.

--- Without FPGAs all ranks share this machine, which may be a login node.
local MOST_LOCAL_RANKS = 4

---@param session Session
---@param design FpgaDesign
---@param target FpgaTarget
---@return FpgaTrials
function Trials.new(session, design, target)
  return setmetatable({
    session = session,
    store = session.store,
    design = design,
    target = target,
    pins = session.request.pins[design.name],
    cards = cards.find(session, target),
    checks = {},
  }, Trials)
end

--- Shows a new stage on the progress line.
---@param activity string
---@param deadline? number
function Trials:announce(activity, deadline)
  self.store.progress:stage(self.design.name .. ": " .. activity, deadline)
end

--- What the journal records of a trial, besides its outcome.
---@private
---@param stage string
---@param prediction FpgaPrediction
---@param device? Device
---@return Subject|{setup: string, basis: string}
function Trials:subject(stage, prediction, device)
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
    setup = self.store:setup(conditions),
  }
end

--- The target for a device that is no FPGA. No source depends on the number of cards.
---@private
---@return FpgaTarget
function Trials:local_target()
  local nodes = self.target.nodes
  if nodes > MOST_LOCAL_RANKS and self.store:is_news("local ranks of " .. self.design.name) then
    local format = "without FPGAs, %s is verified on %d ranks in place of %d"
    self.store:note(format, self.design.name, MOST_LOCAL_RANKS, nodes)
  end
  return tables.merge(self.target, { nodes = math.min(nodes, MOST_LOCAL_RANKS) })
end

--- Verifies the design's source at a small size, on a device that compiles it.
---@param prediction FpgaPrediction
---@param deadline? number
---@return Trial
function Trials:check(prediction, deadline)
  local design, target, device = self.design, self:local_target(), assert(self.cards.checker)
  local subject, config = self:subject("check", prediction, device), prediction.config
  local id = projects.circuit({ design = design, target = self.target, config = config })
  local result = self.checks[id]
    or self.store.journal:last({
      type = "trial",
      setup = subject.setup,
      id = id,
      status = "ok",
    })
  if not result then
    local start, small = host.now(), design.small(config, target)
    local variant = { design = design, target = target, config = small }
    local found = host_program.run(self.session, variant, { device = device, deadline = deadline })
    local passed = found.status == "ok"
    result = trial.record(self.session, subject, "search", {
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

--- Checks designs in turn until the deadline, or for longer while none has passed.
---@private
---@param predictions FpgaPrediction[]
---@param deadline number
---@return {prediction: FpgaPrediction, check: table?}[] passed If none could be checked, just one.
function Trials:check_all(predictions, deadline)
  local name, passed = self.design.name, {}
  if not self.cards.checker then
    self.store:note("%s is not checked: %s", name, self.cards.cause)
    return { { prediction = predictions[1] } }
  end
  for _, prediction in ipairs(predictions) do
    local result = self:check(prediction, passed[1] and deadline or self.session.last_chance)
    if result.status == "ok" then
      passed[#passed + 1] = { prediction = prediction, check = result.details }
    elseif result.status == "cut" and passed[1] then
      break
    elseif host.interrupted() then
      failure.interrupted("interrupted")
    elseif result.status == "cut" then
      self.store:note("%s is not checked: the time ran out; give a larger --budget", name)
      return { { prediction = prediction } }
    end
  end
  return passed[1] and passed or give_up(self.session.store, self.session.platform, name)
end

--- All that can be said without a bitstream: the model's best design whose source passes its check.
---@param predictions FpgaPrediction[] The best first.
---@param deadline number
---@return Row predicted
---@return FpgaPrediction winner
function Trials:best_checked(predictions, deadline)
  local passed = self:check_all(predictions, deadline)
  local designs = tables.map(passed, function(entry)
    local config, value = entry.prediction.config, entry.prediction.value
    return { config = config, predicted = value, resources = entry.prediction.resources }
  end)
  local fields = passed[1].check and { check = passed[1].check, designs = designs } or {}
  return fpga_rows.predicted(self, passed[1].prediction, fields), passed[1].prediction
end

--- A failed build's log, below a line that says where it is kept and what went wrong.
---@param build Build
---@return string
local function log_of(build)
  local log, result = build:read("build.log"), assert(build.result)
  local at = log:lower():find("%f[%w]error%f[%W]")
  local cause = result.status == "timeout" and "stopped after " .. text.duration(result.limit)
    or at and log:sub(at, at + 200):match("[^\r\n]*")
    or log:sub(-200):match("([^\r\n]*)%s*$")
  return ("%s/build.log: %s\n%s"):format(build.name, cause, log)
end

--- The journal counts a synthesis's clock and seed as part of its configuration.
---@param build Build
---@return Config
local function config_of(build)
  local closure = build.stage == "hardware" and { fmax = build.fmax, seed = build.seed } or {}
  return tables.merge(build.config, closure)
end

--- Journals a build that has ended, unless this journal has it under this fingerprint.
---@param build Build
function Trials:record(build)
  local prediction = build:predict()
  local subject, result = self:subject(build.stage, prediction), assert(build.result)
  local fields = { id = build.name, status = result.status }
  local known = tables.merge(fields, { type = "trial", setup = subject.setup })
  if not self.store.journal:last(known) then
    fields = tables.merge(fields, {
      stage = build.stage,
      config = config_of(build),
      seconds = result.seconds or 0,
      value = build:is_ok() and prediction.value or nil,
      details = result,
      log = not build:is_ok() and log_of(build) or nil,
    })
    trial.record(self.session, subject, "search", fields)
  end
end

--- Runs a bitstream. A device that is no FPGA gets a small size, unless the user has set one. If
--- such a device refuses the binary, that is no fault of the design and is not journalled.
---@param prediction FpgaPrediction
---@param bitstream string A path.
---@param phase Phase
---@param build? Build The one that made it, in a tune.
---@return BitstreamRun
function Trials:run(prediction, bitstream, phase, build)
  local design, device, is_fpga = self.design, assert(self.cards.runner), self.cards.is_fpga
  local target = is_fpga and self.target or self:local_target()
  local config =
    tables.merge(is_fpga and prediction.config or design.small(prediction.config, target))
  for _, name in ipairs(design.sizes) do
    config[name] = self.pins[name] and prediction.config[name] or config[name]
  end
  local options = { device = device, bitstream = bitstream, hosts = self.cards.hosts }
  local start, variant = host.now(), { design = design, target = target, config = config }
  local found = host_program.run(self.session, variant, options)
  if is_fpga or found.status ~= "compile" then
    local predicted =
      { status = found.status, log = found.log, value = found.value and prediction.value }
    local fields = {
      id = build and build.name,
      stage = "run",
      config = build and config_of(build) or prediction.config,
      seconds = host.now() - start,
    }
    local subject = self:subject("run", prediction, device)
    trial.record(self.session, subject, phase, tables.merge(is_fpga and found or predicted, fields))
  end
  return tables.merge(found, { variant = variant })
end

--- Whether a bitstream's last run gave a wrong answer, in any tune and on any machine.
---@param build Build
---@return boolean
function Trials:was_wrong(build)
  local last = self.store.journal:last({ type = "trial", stage = "run", id = build.name })
  return last ~= nil and last.status == "wrong"
end

--- The rows replace the earlier ones of this benchmark and back end.
---@param list Row[]
function Trials:publish(list)
  rows.publish(self.session, list[1].benchmark .. " " .. list[1].backend, 1, list)
end

return Trials
