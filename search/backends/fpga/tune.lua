-- `tune` for an FPGA design: builds bitstreams, runs them and ranks them. Without the vendor's
-- compiler it checks the model's best designs, and gives the prediction.
local Build = require("search.backends.fpga.build")
local Synthesis = require("search.backends.fpga.synthesis")
local Trials = require("search.backends.fpga.trials")
local failure = require("support.failure")
local fpga_rows = require("search.backends.fpga.rows")
local host = require("host")
local json = require("support.json")
local planner = require("search.backends.fpga.planner")
local projects = require("search.backends.fpga.project")
local statistics = require("support.statistics")
local tables = require("support.tables")

---@class BitstreamStandings
---@field synthesis Synthesis
---@field trials FpgaTrials
---@field runs table<string, BitstreamRun[]> By the name of the build.
---@field finalists? Build[] Given once they have been timed again.
local Standings = {}
Standings.__index = Standings

local FINALISTS, ROUNDS = 3, 3

--- Runs a bitstream once. An interrupted run does not count. On a device that is no FPGA, a run
--- counts only if it gave an answer, right or wrong.
---@private
---@param build Build
---@param phase Phase
---@return BitstreamRun?
function Standings:run(build, phase)
  local trials = self.trials
  trials:announce("running " .. build.name)
  local bitstream = build.path .. "/" .. build.product
  local run = trials:run(build:predict(), bitstream, phase, build)
  local has_failed = run.status == "wrong"
    or trials.cards.is_fpga and run.status ~= "ok" and run.status ~= "cut"
  if has_failed then
    local cause = (run.log or ""):match("([^\n]*)%s*$")
    trials.store:note("the run of %s failed (%s): %s", build.name, run.status, cause)
  end
  return (has_failed or run.status == "ok") and run or nil
end

--- The status of a bitstream's first failed run, or else of its build. One that cannot be run here
--- stays wrong if it was wrong when it last ran, such as on the card's node.
---@param build Build
---@return Status
function Standings:status(build)
  local runs = self.runs[build.name] or {}
  local failed = tables.find(runs, function(run)
    return run.status ~= "ok"
  end)
  if not runs[1] and build:is_ok() and self.trials:was_wrong(build) then
    return "wrong"
  end
  return (failed or build.result).status
end

--- The median of a bitstream's runs, if they were made on an FPGA and all passed.
---@private
---@param build Build
---@return number?
function Standings:measured(build)
  local values = tables.field(self.runs[build.name] or {}, "value")
  local counts = self.trials.cards.is_fpga and values[1] and self:status(build) == "ok"
  return counts and statistics.median(values) or nil
end

--- The bitstreams that have not failed, best first: by their runs on an FPGA, or else by the model
--- at their clocks. Among equals, the higher clock leads.
---@return Build[]
function Standings:ranked()
  local sound = tables.filter(self.synthesis:ended("hardware"), function(build)
    return self:status(build) == "ok"
  end)
  table.sort(sound, function(a, b)
    local a_mhz, b_mhz = a.result.fmax_mhz or 0, b.result.fmax_mhz or 0
    return a_mhz > b_mhz or a_mhz == b_mhz and a.name < b.name
  end)
  return tables.ranked(sound, function(build)
    local predicted = build:predict().value
    return self:measured(build) or self.trials.cards.is_fpga and 0 or predicted
  end)
end

--- On an FPGA, times the best few again, in turns. Their first runs no longer count.
function Standings:race()
  local finalists = self.trials.cards.is_fpga and tables.first(self:ranked(), FINALISTS) or {}
  local fresh = {}
  for _ = 1, ROUNDS do
    for _, build in ipairs(finalists) do
      fresh[build.name] = tables.join(fresh[build.name] or {}, { self:run(build, "race") })
    end
  end
  if not host.interrupted() then
    self.runs, self.finalists = tables.merge(self.runs, fresh), finalists
  end
end

--- The best of the finalists that still stand, else the best of all.
---@return Build?
function Standings:winner()
  local ranked = self:ranked()
  return tables.find(ranked, function(build)
    return tables.index(self.finalists or {}, build)
  end) or ranked[1]
end

--- One build, as results.json lists it.
---@private
---@param build Build
---@return table
function Standings:entry(build)
  local result, is_built = assert(build.result), build:is_ok()
  return {
    folder = build.name,
    file = is_built and build.name .. "/" .. build.product or nil,
    status = self:status(build),
    config = build.config,
    target_mhz = build.fmax,
    seed = build.seed,
    fmax_mhz = result.fmax_mhz,
    resources = fpga_rows.resources(build.target.board, result.resources),
    compiler = result.compiler,
    build_host = result.host,
    seconds = result.seconds,
    predicted = is_built and build:predict().value or nil,
    measured = self:measured(build),
  }
end

---@param winner Build
---@param fields table More keys for every row.
---@return Row[]
function Standings:rows(winner, fields)
  local trials, prediction = self.trials, winner:predict()
  local file, runs = winner.name .. "/" .. winner.product, self.runs[winner.name] or {}
  fields = tables.merge(fields, fpga_rows.built(trials.target.board, file, winner.result), {
    bitstream_sha256 = host.sha256(winner:read(winner.product)),
    provisional = trials.cards.is_fpga and runs[1] and not runs[2] or nil,
  })
  local list = runs[1] and fpga_rows.measured(trials, prediction, runs, fields)
    or { fpga_rows.predicted(trials, prediction, fields) }
  local builds =
    tables.distinct(tables.join({ winner }, self:ranked(), self.synthesis:ended("hardware")))
  local corrector = self.synthesis:corrector()
  list[1].corrections = json.object(corrector(winner.config))
  list[1].bitstreams = tables.map(builds, function(build)
    return self:entry(build)
  end)
  return list
end

--- Writes the winner's project into the tune's folder.
---@param folder Folder
---@param variant FpgaVariant
---@param project table<string, string> Its files.
---@return table fields More keys for its rows.
local function write_project(folder, variant, project)
  local design, target, config = variant.design, variant.target, variant.config
  local path = ("kernels/%s-%s"):format(design.name, target.board.backend)
  -- The bitstream may have been built for another number of cards, and so for other cables.
  project = tables.merge(project, design.files(config, target))
  for _, name in ipairs(tables.keys(project)) do
    folder:write(path .. "/" .. name, project[name])
  end
  local source = design.name .. ".cl"
  local kernel = { file = path .. "/" .. source, sha256 = host.sha256(project[source]) }
  return { project = path, kernel = tables.merge(kernel, { config = config }) }
end

--- Runs the new bitstreams and publishes the best so far, since the next build may take hours.
---@return Build? winner
function Standings:publish()
  for _, build in ipairs(self.trials.cards.runner and self.synthesis.hardware or {}) do
    if build:is_ok() and not self.runs[build.name] and not host.interrupted() then
      self.runs[build.name] = { self:run(build, "search") }
    end
  end
  local winner = self:winner()
  if winner then
    local fields = write_project(self.trials.store.folder, winner, winner:project())
    self.trials:publish(self:rows(winner, fields))
  end
  return winner
end

---@param journal Journal
---@param name string
local function fail_without_bitstream(journal, name)
  local failed = tables.filter(journal:select({ type = "trial", benchmark = name }), function(trial)
    return trial.status ~= "ok"
  end)
  local last = failed[#failed] or {}
  local format = "no bitstream of %s passed; to try again, raise --evaluations or remove a failed "
    .. "build's folder; the last failure was %s:\n%s"
  failure.work(format, name, last.status, ((last.log or ""):gsub("%s+$", "")))
end

---@param synthesis Synthesis
local function synthesize(synthesis)
  local trials = synthesis.trials
  local standings = setmetatable({ synthesis = synthesis, trials = trials, runs = {} }, Standings)
  repeat
    local best = standings:publish()
    local builds = not host.interrupted() and synthesis:next(best) or {}
    local finished, raised = xpcall(function()
      return builds[1] and synthesis:execute(builds)
    end, failure.traced)
    if not finished then
      standings:publish()
      error(raised, 0)
    end
  until not builds[1]
  standings:race()
  local winner = standings:publish()
  if host.interrupted() then
    return
  elseif not winner then
    fail_without_bitstream(trials.store.journal, trials.design.name)
  elseif not (standings.runs[winner.name] or {})[1] then
    local format = "the figure of %s is predicted, since %s; the same command, with this --out, "
      .. "runs the bitstreams where it can"
    local lack = trials.cards.lack or "no card here loads its binary"
    trials.store:note(format, trials.design.name, lack)
  end
end

---@param synthesis Synthesis
---@param deadline number
local function predict(synthesis, deadline)
  local trials, design, target = synthesis.trials, synthesis.design, synthesis.target
  local format = "%s is not on PATH, so %s is not synthesized, and its figure is the model's"
  trials.store:note(format, Build.COMPILERS[target.board.vendor][1], design.name)
  trials:announce("checking the best designs")
  local best = planner.best(design, target, synthesis.pins, { count = synthesis.limits.builds })
  local row, winner = trials:best_checked(best, deadline)
  local variant = { design = design, target = target, config = winner.config }
  variant.fmax, variant.placement = planner.clocks(synthesis.pins)[1], winner.placement
  local fields = write_project(trials.store.folder, variant, projects.render(variant))
  trials:publish({ tables.merge(row, fields) })
end

--- The deadline bounds only a tune without bitstreams: what took hours to build is always run.
---@param session Session
---@param design FpgaDesign
---@param target FpgaTarget
---@param deadline number
return function(session, design, target, deadline)
  local synthesis = Synthesis.open(Trials.new(session, design, target), session)
  if synthesis.compiler or tables.find(synthesis.hardware, Build.is_ok) then
    synthesize(synthesis)
  else
    predict(synthesis, deadline)
  end
end
