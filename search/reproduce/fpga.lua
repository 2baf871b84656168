-- Runs the winning bitstream of an FPGA design again. Nothing is synthesized.
local Space = require("search.engine.space")
local Trials = require("search.fpga.trials")
local all = require("search.benchmarks.all")
local benchmark = require("search.fpga.benchmark")
local designs = require("search.fpga.design")
local detect = require("search.machine.detect")
local failure = require("support.failure")
local file_checks = require("search.reproduce.files")
local files = require("support.files")
local tables = require("support.tables")
local verify = require("search.fpga.verify")

local fpga = {}

--- The files of the winner's project.
---@param journal Journal
---@param row Row
---@param source string as it is generated today
---@return WantedFile[]
local function files_of(journal, row, source)
  local names = tables.distinct(tables.field(journal:select({ type = "file" }), "name"))
  return tables.map(names, function(name)
    local is_source = files.basename(name) == row.benchmark .. ".cl"
    return files.dirname(name) == row.project
        and { file = name, text = is_source and source or nil }
      or nil
  end)
end

---@type Preparer
function fpga.prepare(stage, winner)
  local row, session, args = winner.rows[1], stage:session_for(winner), stage.args
  local design = assert(all.find(row.benchmark, row.backend).design)
  local board = file_checks.located(args, "board", winner.origin.board or row.board)
  local target = benchmark.target({ backend = row.backend, board = board, nodes = row.nodes })
  -- Its host program starts here, whatever nodes the other winners have.
  session.request.args, session.machine = args, detect()
  local trials, bitstream = Trials.new(session, design, target), row.bitstream
  local cards, path = trials.cards, stage.tuned.path .. "/" .. bitstream
  local device = cards.runner or failure.work("%s", cards.lack or cards.cause)
  if device.name ~= row.device or cards.is_fpga ~= row.on_fpga then
    failure.work("it was measured on %s, not on %s", row.device, device.name)
  elseif files.kind(path) ~= "file" then
    failure.work("%s is missing", bitstream)
  end
  local config = designs.config(design, target, Space.pins_of(row.config))
  local driver = device.platform .. " " .. device.driver
  return {
    remarks = tables.join({ not row.on_fpga and "NOT an FPGA's figure" or nil }, {
      driver ~= row.driver and ("its driver was %s, and is %s"):format(row.driver, driver) or nil,
    }),
    files = files_of(stage.tuned.journal, row, design.source(config, target)),
    run = function()
      local options = { device = device, bitstream = path, hosts = cards.hosts }
      local result, rows = verify.run(session, design, config, target, options), {}
      for index, figure in ipairs(verify.workload(design, config, target).timed) do
        local value = result.details and result.details.rates[index]
        rows[index] = { metric = figure.metric, value = value }
      end
      return result, rows
    end,
  }
end

return fpga
