-- The FPGA back ends, through Intel's and Xilinx's OpenCL compilers. The work is done in fpga/.
local boards = require("search.backends.fpga.boards")
local console = require("support.console")
local design_file = require("search.backends.fpga.design_file")
local devices = require("search.machine.devices")
local failure = require("support.failure")
local provenance = require("search.engine.provenance")
local tables = require("support.tables")

---@type Option[]
local OPTIONS = {
  devices.OPTION,
  {
    name = "board",
    value = "NAME",
    help = "The FPGA board, which implies its back end: a name, or its file.",
    commands = { "tune", "run", "emit" },
    choices = boards.names,
  },
  {
    name = "bitstream",
    value = "FILE",
    help = "Run this FPGA design, built elsewhere.",
    commands = { "run" },
  },
  {
    name = "nodes",
    value = "N",
    help = "How many FPGAs the design is for.",
    commands = { "emit" },
    purpose = "FPGAs only; for a cluster's HPL.dat, use plan",
  },
  {
    name = "synthesis-timeout",
    value = "TIME",
    help = "Longest time for one FPGA build (default 24h).",
    commands = { "tune" },
    is_harmless = true,
  },
  {
    name = "synthesis-jobs",
    value = "N",
    help = "FPGA builds at once (default 1, or 3 as a site's batch jobs).",
    commands = { "tune" },
    is_harmless = true,
  },
}

local SHARED = {
  declaration = "fpga",
  parts = {
    inspect = "search.backends.fpga.inspect",
    plan = "search.backends.fpga.plan",
    report = "search.backends.fpga.report",
    reproduce = "search.backends.fpga.reproduce",
  },
  options = OPTIONS,
  noun = "FPGA design",
  is_local = true,
  is_one_suite = true,
}

--- Every command loads this file, so the bulk of the back end is loaded only for a design.
---@param design FpgaDesign
---@param backend Backend
---@return Benchmark
function SHARED.benchmark(design, backend)
  return require("search.backends.fpga.benchmark").of(design, backend)
end

---@param args table
---@return string?
function SHARED.implied(args)
  return args.bitstream and design_file.backend_of(args.bitstream)
    or args.board and boards.load(args.board).backend
end

---@param args table
function SHARED.check(args)
  if args.from then
    failure.usage("--from is not for FPGAs, whose search starts from the model; --set narrows it")
  elseif args.command == "emit" and args.device then
    local cause = "it picks a card to run on, and a design is for any of its --board"
    console.warn({ "--device has no effect here: " .. cause })
  end
end

--- The cards are found only once there is a bitstream to run.
---@param platform Platform
---@param args table
---@return Platform
function SHARED.place(platform, args)
  local board = provenance.path_in(args.board) or args.board
  return tables.merge(platform, { provenance = { board = board } })
end

---@type Backend[]
return {
  tables.merge(SHARED, { name = "intel-fpga", order = 80, title = "Intel FPGA" }),
  tables.merge(SHARED, { name = "xilinx-fpga", order = 90, title = "Xilinx FPGA" }),
}
