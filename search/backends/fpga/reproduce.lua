-- Runs the winning bitstream of an FPGA design again. Nothing is synthesized.
local Account = require("search.commands.reproduce.account")
local Space = require("search.engine.space")
local Trials = require("search.backends.fpga.trials")
local all = require("search.benchmarks.catalog")
local benchmark = require("search.backends.fpga.benchmark")
local consent = require("search.commands.reproduce.consent")
local designs = require("search.backends.fpga.design")
local detect = require("search.machine.detect")
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")
local kernel_files = require("results.kernel_files")
local tables = require("support.tables")
local verify = require("search.backends.fpga.verify")

local fpga = {}

--- The files of the winner's project.
---@param journal Journal
---@param row Row
---@param source string as it is generated today
---@return WantedFile[]
local function files_of(journal, row, source)
  local names = tables.field(kernel_files.by_row(journal)[row] or {}, "name")
  return tables.map(names, function(name)
    local is_source = files.basename(name) == row.benchmark .. ".cl"
    return files.dirname(name) == row.project
        and { file = name, text = is_source and source or nil }
      or nil
  end)
end

---@param path string
---@return string?
local function hash_of(path)
  local bytes = files.kind(path) == "file" and files.read(path)
  return bytes and host.sha256(bytes) or nil
end

---@type Preparer
function fpga.prepare(stage, winner)
  local row, session, args = winner.rows[1], stage:session_for(winner), stage.args
  local design = assert(all.find(row.benchmark, row.backend).design)
  local board = args.board or winner.origin.board or row.board
  local target = benchmark.target({ backend = row.backend, board = board, nodes = row.nodes })
  -- Its host program starts here, whatever nodes the other winners have.
  session.request.args, session.platform.machine = args, detect()
  local cards = Trials.new(session, design, target).cards
  local bitstream = row.bitstream or failure.work("the journal does not name its bitstream")
  local path = files.absolute(assert(consent.namesake(args.bitstream, bitstream)))
  local device = cards.runner or failure.work("%s", cards.lack or cards.cause)
  if device.name ~= row.device or cards.is_fpga ~= row.on_fpga then
    failure.work("it was measured on %s, not on %s", row.device, device.name)
  elseif files.kind(path) ~= "file" then
    failure.work("%s is missing", path)
  end
  local config = designs.config(design, target, Space.pins_of(row.config))
  local driver = device.platform .. " " .. device.driver
  local account = Account.new(winner)
  if not row.on_fpga then
    account:remark("NOT an FPGA's figure")
  end
  if driver ~= row.driver then
    account:remark("its driver was %s, and is %s", row.driver, driver)
  end
  account:add("board file", files.is_lua_path(board) and files.absolute(board) or nil)
  -- An older row has no hash, and then the folder's own bitstream stands for the tune's.
  local recorded = row.bitstream_sha256 or hash_of(stage.tuned.path .. "/" .. bitstream)
  account:add("bitstream", path, recorded, hash_of(path))
  return {
    account = account,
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
