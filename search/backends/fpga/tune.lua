-- tune for an FPGA: builds and runs bitstreams, or else checks and predicts the best designs.
local Build = require("search.backends.fpga.build")
local Loop = require("search.backends.fpga.loop")
local Standings = require("search.backends.fpga.standings")
local Trials = require("search.backends.fpga.trials")
local failure = require("support.failure")
local fpga_project = require("search.backends.fpga.project")
local fpga_rows = require("search.backends.fpga.rows")
local host = require("host")
local planner = require("search.backends.fpga.planner")
local synthesis = require("search.backends.fpga.synthesis")
local tables = require("support.tables")
local unbuilt = require("search.backends.fpga.unbuilt")

---@param trials FpgaTrials
---@param config Config the winner's
---@param project table<string, string> its files
---@return table fields for its rows
local function write_project(trials, config, project)
  local design, target = trials.design, trials.target
  local folder = ("kernels/%s-%s"):format(design.name, target.board.backend)
  -- The bitstream may have been built for another number of cards, and so for other cables.
  project = tables.merge(project, design.files and design.files(config, target) or {})
  for _, name in ipairs(tables.keys(project)) do
    trials.session.store.folder:write(folder .. "/" .. name, project[name])
  end
  local source = design.name .. ".cl"
  local kernel = { file = folder .. "/" .. source, sha256 = host.sha256(project[source]) }
  return { project = folder, kernel = tables.merge(kernel, { config = config }) }
end

---@param loop Loop
---@param finish number
local function predict(loop, finish)
  local trials = loop.trials
  local design, session = trials.design, trials.session
  local format = "%s is not on PATH, so %s is not synthesized, and its figure is the model's"
  session.store:note(format, synthesis.COMPILERS[trials.target.board.vendor][1], design.name)
  session.store.progress:stage(design.name .. ": checking the best designs")
  local best = planner.best(design, trials.target, loop.pins, { count = loop.limits.builds })
  local row, winner = unbuilt(trials, best, finish)
  local build = { fmax = planner.clocks(loop.pins)[1], placement = winner.placement }
  local project = fpga_project.files(design, winner.config, trials.target, build)
  fpga_rows.publish(trials, { tables.merge(row, write_project(trials, winner.config, project)) })
end

--- Runs what is new, and publishes the best so far: the next build may take hours.
---@param standings BitstreamStandings
---@return Build? winner
local function take_stock(standings)
  standings:update()
  local loop, winner = standings.loop, standings:winner()
  if winner then
    local fields = write_project(loop.trials, winner.config, winner:project())
    fpga_rows.publish(loop.trials, standings:rows(winner, fields))
  end
  return winner
end

---@param trials FpgaTrials
local function give_up(trials)
  local session, name = trials.session, trials.design.name
  local failed = tables.filter(
    session.store.journal:select({ type = "trial", benchmark = name }),
    function(record)
      return record.status ~= "ok"
    end
  )
  local last = failed[#failed] or {}
  failure.work(
    "no bitstream of %s passed; to try again, raise --evaluations or remove a failed build's "
      .. "folder; the last failure was %s:\n%s",
    name,
    last.status,
    ((last.log or ""):gsub("%s+$", ""))
  )
end

---@param loop Loop
local function synthesize(loop)
  local standings, trials = Standings.new(loop), loop.trials
  repeat
    local best = take_stock(standings)
    local builds = not host.interrupted() and loop:next(best) or {}
    local finished, raised = xpcall(function()
      return builds[1] and loop:execute(builds)
    end, failure.traced)
    if not finished then
      take_stock(standings)
      error(raised, 0)
    end
  until not builds[1]
  standings:race()
  local winner = take_stock(standings)
  if not (winner or host.interrupted()) then
    give_up(trials)
  elseif winner and not (standings.runs[winner.name] or {})[1] and not host.interrupted() then
    local format = "the figure of %s is predicted, since %s; the same command, with this --out, "
      .. "runs the bitstreams where it can"
    local lack = trials.cards.lack or "no card here loads its binary"
    trials.session.store:note(format, trials.design.name, lack)
  end
end

--- --budget bounds only a tune without bitstreams: what took hours to build is always run.
---@param session Session
---@param design FpgaDesign
---@param target FpgaTarget
---@param finish number
return function(session, design, target, finish)
  local loop = Loop.open(Trials.new(session, design, target))
  if loop.compiler or tables.find(loop.hardware, Build.is_ok) then
    synthesize(loop)
  else
    predict(loop, finish)
  end
end
