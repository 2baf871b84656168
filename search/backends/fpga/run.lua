-- run for an FPGA: a bitstream that was built elsewhere, or else a check and a prediction.
local Build = require("search.backends.fpga.build")
local Space = require("search.engine.space")
local Trials = require("search.backends.fpga.trials")
local design_file = require("search.backends.fpga.design_file")
local designs = require("search.backends.fpga.design")
local failure = require("support.failure")
local files = require("support.files")
local fpga_project = require("search.backends.fpga.project")
local fpga_rows = require("search.backends.fpga.rows")
local planner = require("search.backends.fpga.planner")
local tables = require("support.tables")
local tree = require("search.backends.fpga.vendor_reports.tree")
local unbuilt = require("search.backends.fpga.unbuilt")

local RUNS = 3

--- --set may change only what is not built in.
---@param trials FpgaTrials
---@param file DesignFile
---@param pins Pins
---@return Config
local function recorded_config(trials, file, pins)
  local name, board = trials.design.name, trials.target.board.name
  if file.benchmark ~= name or file.board ~= board then
    local format = "%s says that this is %s for the board %s, not %s for %s"
    failure.usage(format, file.path, file.benchmark, file.board, name, board)
  end
  local recorded = Space.pins_of(file.config)
  -- One bitstream serves any number of cards, but a torus is for the number that was recorded.
  if trials.target.nodes ~= file.nodes then
    recorded.p = nil
  end
  local built = designs.config(trials.design, trials.target, recorded)
  local config = designs.config(trials.design, trials.target, tables.merge(recorded, pins))
  if Build.hardware_of(trials, config) ~= Build.hardware_of(trials, built) then
    local format = "--set cannot change what is built in; %s has %s"
    failure.usage(format, file.path, tables.describe(built))
  end
  return config
end

--- What --set leaves open is as `emit` would choose it.
---@param trials FpgaTrials
---@param path string
---@param pins Pins
---@return Config
local function stated_config(trials, path, pins)
  if not next(pins) then
    failure.usage("%s has no design.json beside it; give its parameters with --set", path)
  end
  local first = failure.attempt(planner.first, trials.design, trials.target, pins)
  local config = first and first.config or designs.config(trials.design, trials.target, pins)
  trials.session.store:note(
    "without a design.json, this is taken to be %s",
    tables.describe(config)
  )
  return config
end

--- From the reports where a project's build, or the compiler alone, leaves them. A project's are
--- of the file that has the design's name, and of no other that has been put beside it.
---@param trials FpgaTrials
---@param path string
---@param config Config
---@return BuildFigures
local function figures_of(trials, path, config)
  local folder = files.dirname(path)
  local units = fpga_project.units(trials.design, config, trials.target)
  local is_projects = files.basename(path):match("^(.*)%.") == trials.design.name
  local figures = is_projects and Build.result_in(folder) or {} --[[@as BuildFigures]]
  local own = { path .. ".info", (path:gsub("%.aocx$", "")) }
  for _, place in ipairs(tables.join({ is_projects and folder .. "/hardware" or nil }, own)) do
    figures = figures.fmax_mhz and figures or tree.figures(place, "final", units)
  end
  return figures
end

---@param trials FpgaTrials
---@param path string
---@param pins Pins
---@return Row[]
local function run_bitstream(trials, path, pins)
  if files.kind(path) ~= "file" then
    failure.usage("--bitstream: %s is %s", path, files.kind(path) and "not a file" or "not there")
  elseif not trials.cards.runner then
    failure.usage("nothing here can run %s: %s", path, trials.cards.lack or trials.cards.cause)
  end
  local file = design_file.beside(path)
  local config = file and recorded_config(trials, file, pins) or stated_config(trials, path, pins)
  local figures, runs = figures_of(trials, path, config), {}
  local fmax = figures.fmax_mhz or planner.clock(pins)
  local prediction = planner.predict(trials.design, config, trials.target, fmax)
  for index = 1, trials.cards.is_fpga and RUNS or 1 do
    runs[index] = trials:run(prediction, path, "race")
    if runs[index].status == "cut" then
      failure.interrupted("interrupted")
    elseif runs[index].status ~= "ok" then
      local log = (runs[index].log or ""):gsub("%s+$", "")
      local format = "%s failed on %s (%s):\n%s"
      failure.work(format, path, trials.cards.runner.name, runs[index].status, log)
    end
  end
  local fields = fpga_rows.built(trials.target.board, path, figures)
  return fpga_rows.measured(trials, prediction, runs, fields)
end

---@param session Session
---@param design FpgaDesign
---@param target FpgaTarget
return function(session, design, target)
  local trials, pins = Trials.new(session, design, target), session.request.pins[design.name]
  local path = session.request.args.bitstream
  -- TMPDIR is seldom shared by the nodes.
  local is_remote = path and trials.cards.hosts
  local shared <close> = is_remote and files.self_removing(files.temporary_directory("."))
  session.runner.scratch = shared and shared.path or session.runner.scratch
  if path then
    fpga_rows.publish(trials, run_bitstream(trials, path, pins))
  else
    session.store:note("without --bitstream nothing runs on an FPGA, and the figure is the model's")
    local row = unbuilt(trials, { planner.first(design, target, pins) }, math.huge)
    fpga_rows.publish(trials, { row })
  end
end
