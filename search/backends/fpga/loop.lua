-- From the model to report-only compiles to synthesis. Every choice follows from the builds that
-- the folder holds, so a later call goes on where this one stopped.
local Build = require("search.backends.fpga.build")
local Space = require("search.engine.space")
local closure = require("search.backends.fpga.closure")
local corrections = require("search.backends.fpga.corrections")
local failure = require("support.failure")
local host = require("host")
local options = require("search.backends.fpga.options")
local planner = require("search.backends.fpga.planner")
local stock = require("search.backends.fpga.stock")
local synthesis = require("search.backends.fpga.synthesis")
local tables = require("support.tables")

---@class Loop
---@field trials FpgaTrials
---@field pins Pins the user's, and the problem's
---@field limits SynthesisLimits
---@field compiler? string
---@field first {fmax: number, seed: integer} for a design's first build
---@field report Build[] estimates
---@field hardware Build[] bitstreams, and builds that failed or are still open
local Loop = {}
Loop.__index = Loop

--- Beyond one for each synthesis, so many designs may get a report-only compile.
local SPARE_DESIGNS = 12

local STAGES = { report = "report-only compile", hardware = "synthesis" }
local ENDS = {
  compile = "failed",
  timeout = "ran out of time (--synthesis-timeout)",
  memory = "was killed, as for lack of memory",
  crash = "was ended from outside",
}

--- The type and size of the model's first choice.
---@param trials FpgaTrials
---@param pins Pins
---@return Config
local function problem_of(trials, pins)
  local first, problem = planner.first(trials.design, trials.target, pins), {}
  for _, name in ipairs(trials.design.problem) do
    problem[name] = first.config[name]
    if pins[name] and pins[name][2] then
      local format = "one tune takes one %s, so %s has only %s=%s"
      trials.session.store:note(format, name, trials.design.name, name, problem[name])
    end
  end
  return problem
end

---@param trials FpgaTrials
---@return Loop
function Loop.open(trials)
  local session, target = trials.session, trials.target
  local pins = session.request.pins[trials.design.name]
  local problem = problem_of(trials, pins)
  local loop = setmetatable({
    trials = trials,
    pins = tables.merge(pins, Space.pins_of(problem)),
    limits = options.read(session.request.args, session.platform.site),
    compiler = synthesis.compiler(target.board),
    first = {
      fmax = planner.clocks(pins)[1] or target.board.fmax,
      seed = math.max(session.request.seed, 1),
    },
  }, Loop)
  for _, stage in ipairs({ "report", "hardware" }) do
    local builds = stock(trials, stage, loop.pins, problem)
    loop[stage] = builds
    for _, build in ipairs(builds) do
      if build:recall(loop.limits.seconds, loop.compiler).result then
        trials:record(build, loop:predict(build))
      end
    end
  end
  return loop
end

--- At the clock that it achieved; where that is not known, at its target.
---@param build Build
---@return FpgaPrediction
function Loop:predict(build)
  local fmax = build.result and build.result.fmax_mhz or build.fmax
  return planner.predict(self.trials.design, build.config, self.trials.target, fmax)
end

--- Those that have ended.
---@param stage "report"|"hardware"
---@return Build[]
function Loop:ended(stage)
  return tables.filter(self[stage], function(build)
    return build.result
  end)
end

---@param store Store
---@param build Build that has just ended
local function remark_on(store, build)
  if not build:is_ok() then
    local ending = ENDS[build.result.status] or ENDS.compile
    store:note("a %s %s; see %s/build.log", STAGES[build.stage], ending, build.name)
  elseif build.stage == "report" and corrections.is_doubtful(build) then
    store:note("%s is estimated far beyond the board, so other designs come first", build.name)
  elseif build.stage == "hardware" and not build.result.fmax_mhz then
    store:note("no report in %s gives its clock, so the target is assumed", build.name)
  end
end

--- Runs builds of one stage, and journals them.
---@param builds Build[]
function Loop:execute(builds)
  local trials, stage, open = self.trials, builds[1].stage, {}
  local corrector = corrections.from(self.report, self.hardware)
  for _, build in ipairs(builds) do
    local prediction = planner.predict(trials.design, build.config, trials.target, nil, corrector)
    -- The folder may hold this circuit from a tune whose other parameters do not suit this one.
    if not build:recall(self.limits.seconds, self.compiler).result then
      build:prepare(prediction.placement, self.limits.seconds, trials.session.platform.site)
      open[#open + 1] = build
    end
    self[stage] = tables.distinct(tables.join({ build }, self[stage]), function(each)
      return each.name
    end)
  end
  local label = ("%s: %s of %s"):format(trials.design.name, STAGES[stage], builds[1].name)
  local others = #builds > 1 and (" and %d more"):format(#builds - 1) or ""
  trials.session.store.progress:stage(label .. others, host.now() + self.limits.seconds)
  local trouble = synthesis.run(trials.session, open, self.limits, self.compiler)
  for _, build in ipairs(builds) do
    if build.result then
      trials:record(build, self:predict(build))
      remark_on(trials.session.store, build)
    end
  end
  if host.interrupted() then
    failure.interrupted("interrupted")
  elseif trouble then
    failure.work("%s", trouble)
  end
end

--- The designs that fit by the corrected model, best first; by the plain one, if none does.
---@private
---@return FpgaPrediction[]
function Loop:ranking()
  local design, target = self.trials.design, self.trials.target
  local count = self.limits.builds + SPARE_DESIGNS
  local corrected = { count = count, corrections = corrections.from(self.report, self.hardware) }
  -- A pinned clock is a target here, and what builds achieve ranks the designs.
  local pins = tables.merge(self.pins)
  pins.fmax = not self:ended("hardware")[1] and pins.fmax or nil
  return failure.attempt(planner.best, design, target, pins, corrected)
    or planner.best(design, target, pins, { count = count })
end

--- The report-only builds, ended or not, of the designs that are still worth a synthesis.
---@private
---@return Build[]
function Loop:candidates()
  local built, estimated = tables.field(self.hardware, "hardware"), self:ended("report")
  local may_estimate = #estimated < self.limits.builds + SPARE_DESIGNS
  local candidates = tables.map(self:ranking(), function(prediction)
    local fresh = Build.new(self.trials, "report", prediction.config, { fmax = self.first.fmax })
    local known = estimated[tables.index(tables.field(estimated, "hardware"), fresh.hardware)]
    local check = self.trials.checks[fresh.hardware]
    local is_open = known and known:is_ok() or not known and may_estimate
    local is_out = tables.index(built, fresh.hardware) or check and check.status == "wrong"
    return is_open and not is_out and (known or fresh) or nil
  end)
  candidates = tables.distinct(candidates, function(estimate)
    return estimate.hardware
  end)
  return tables.ranked(candidates, function(estimate)
    return estimate.result and corrections.is_doubtful(estimate) and 0 or 1
  end)
end

--- Estimates the leading designs until they stay in the lead. Only a wrong answer from the check
--- holds one back: any other failure there may be the checking device's.
---@private
---@param count integer
---@return Build[] to be synthesized
function Loop:new_designs(count)
  while true do
    local leaders = tables.first(self:candidates(), count)
    local unknown = tables.filter(leaders, function(estimate)
      return not estimate.result
    end)
    if not unknown[1] then
      return tables.map(leaders, function(estimate)
        return Build.new(self.trials, "hardware", estimate.config, self.first)
      end)
    end
    self.trials.session.store.progress:stage(
      self.trials.design.name .. ": checking the best designs"
    )
    local sound = tables.filter(unknown, function(estimate)
      local check = self.trials.cards.checker and self.trials:check(self:predict(estimate))
      return not check or check.status ~= "wrong"
    end)
    if sound[1] then
      self:execute(sound)
    end
  end
end

--- What to synthesize now: builds left open, then new designs until they have had half of the
--- limit, then other clocks and seeds for the best.
---@param best? Build the best bitstream that has not failed a run
---@return Build[] none at the end
function Loop:next(best)
  local ended = self:ended("hardware")
  local left = self.compiler and math.max(self.limits.builds - #ended, 0) or 0
  local slots = math.min(self.limits.jobs, left)
  local open = tables.filter(self.hardware, function(build)
    return not build.result
  end)
  if slots == 0 or open[1] then
    return tables.first(open, slots)
  end
  local circuits = #tables.distinct(tables.field(ended, "hardware"))
  local wanted = best and (self.limits.builds + 1) // 2 - circuits or (left + 1) // 2
  local builds = wanted > 0 and self:new_designs(math.min(slots, wanted)) or {}
  local base = best or tables.ranked(ended, function(build)
    return -build.fmax
  end)[1]
  if builds[1] or not base then
    return builds
  end
  return closure(base, self.hardware, planner.clocks(self.pins), slots)
end

return Loop
