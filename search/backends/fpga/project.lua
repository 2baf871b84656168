-- An FPGA design as a folder for the vendor's tools, and the commands that build it there.
local host = require("host")
local json = require("support.json")
local tables = require("support.tables")
local template = require("generator.template")
local text = require("support.text")

local fpga_project = {}

---@alias FpgaStage "emulation"|"report"|"hardware"

---@class FpgaBuild
---@field fmax? number the clock to ask for, in MHz; else the compiler's own
---@field seed? integer of the placer, from 1
---@field placement? integer[] the SLR of each compute unit
---@field predicted? Row

--- A word that depends on the version of the compiler, which is known only where it runs.
---@class VersionedWord
---@field asks string the option that prints the version
---@field is_old string an extended regular expression for what older ones print
---@field old string
---@field new string

--- Paths are relative to the project, where the commands are run.
---@class FpgaStep
---@field folder string to be made first; all that the commands write is in it
---@field commands (string|VersionedWord)[][]
---@field output string what the last command writes
---@field binary? string for hardware: the name that `output` gets once it is finished

---@class ComputeUnit
---@field name string as v++ names it
---@field kernel string
---@field banks integer[] of each memory argument
---@field ports integer[] the bank of each; a kernel that keeps to one bank has one port

--- Vivado's placer has no seed. Another directive gives another placement.
local PLACERS =
  { "Default", "Explore", "ExtraNetDelay_high", "SSI_SpreadLogic_high", "EarlyBlockPlacement" }

--- XRT's scheduler on the card runs about so many compute units at once.
local SCHEDULED_UNITS = 16

---@type VersionedWord renamed in 21.3
local REASSOCIATE = {
  asks = "-version",
  is_old = "Version (1[0-9]|20|21[.][12])[. ]",
  old = "-ffp-reassoc",
  new = "-ffp-reassociate",
}

---@type VersionedWord Vitis has no software emulation from 2025.1 on
local EMULATION =
  { asks = "--version", is_old = "v20(1[0-9]|2[0-4])[.]", old = "sw_emu", new = "hw_emu" }

--- In the order of the model's units.
---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@return ComputeUnit[]
function fpga_project.units(design, config, target)
  local units = {}
  for _, kernel in ipairs(design.kernels(config, target)) do
    local banks, is_spread = tables.map(tables.range(1, kernel.copies), kernel.banks), false
    for _, own in ipairs(banks) do
      is_spread = is_spread or #tables.distinct(own) > 1
    end
    for copy, own in ipairs(banks) do
      local name, ports = kernel.name .. "_" .. copy, is_spread and own or { own[1] }
      units[#units + 1] = { name = name, kernel = kernel.name, banks = own, ports = ports }
    end
  end
  return units
end

---@param config Config
---@param board Board
---@return string
local function package_of(config, board)
  return config.link == "channels" and board.channels.target or board.target
end

---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@param stage FpgaStage
---@param build FpgaBuild
---@return FpgaStep
local function intel_step(design, config, target, stage, build)
  local output = stage .. "/" .. design.name .. (stage == "report" and ".aocr" or ".aocx")
  local own = {
    emulation = { "-march=emulator" },
    report = { "-rtl", "-report" },
    hardware = { build.seed and "-seed=" .. build.seed },
  }
  local command = tables.join(
    { "aoc", design.name .. ".cl", "-board=" .. package_of(config, target.board) },
    { "-ffp-contract=fast", REASSOCIATE, "-no-interleaving=default" },
    { stage ~= "emulation" and build.fmax and ("-clock=%.0fMHz"):format(build.fmax) or nil },
    own[stage],
    { "-o", output }
  )
  return { folder = stage, commands = { command }, output = output }
end

---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@param stage FpgaStage
---@param build FpgaBuild
---@return FpgaStep
local function xilinx_step(design, config, target, stage, build)
  local stem, reports = stage .. "/" .. design.name, stage .. "/reports"
  local platform, is_real = { "--platform", target.board.target }, stage ~= "emulation"
  local common = tables.join(
    { "-t", is_real and "hw" or EMULATION },
    platform,
    is_real and { "-R2" } or {},
    is_real and build.fmax and { "--kernel_frequency", ("%.0f"):format(build.fmax) } or {},
    { "--report_dir", reports, "--log_dir", stage .. "/logs", "--temp_dir", stage .. "/work" }
  )
  local compile = tables.join({ "v++", "-c" }, common)
  local spread = tables.map(fpga_project.units(design, config, target), function(unit)
    return unit.ports[2] and unit.kernel
  end)
  for _, kernel in ipairs(tables.distinct(spread)) do
    compile = tables.join(compile, { "--hls.max_memory_ports", kernel })
  end
  compile = tables.join(compile, { "-o", stem .. ".xo", design.name .. ".cl" })
  if stage == "report" then
    return { folder = stage, commands = { compile }, output = stem .. ".xo" }
  end
  local placer = is_real and build.seed and PLACERS[(build.seed - 1) % #PLACERS + 1]
  local link = tables.join(
    { "v++", "-l" },
    common,
    { "--config", "link.ini" },
    placer and { "--vivado.prop", "run.impl_1.STEPS.PLACE_DESIGN.ARGS.DIRECTIVE=" .. placer } or {},
    { "-o", stem .. ".xclbin", stem .. ".xo" }
  )
  local device =
    { not is_real and tables.join({ "emconfigutil" }, platform, { "--od", stage }) or nil }
  local commands = tables.join(device, { compile, link })
  return { folder = stage, commands = commands, output = stem .. ".xclbin" }
end

--- The Makefile has the same commands.
---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@param stage FpgaStage
---@param build FpgaBuild
---@return FpgaStep
function fpga_project.step(design, config, target, stage, build)
  local vendors = { intel = intel_step, xilinx = xilinx_step }
  local step = vendors[target.board.vendor](design, config, target, stage, build)
  step.binary = stage == "hardware" and step.output:match("[^/]+$") or nil
  return step
end

--- Shell code that asks the compiler for its version, and gives the word for it.
---@param word VersionedWord
---@param compiler string
---@return string
local function choice_of(word, compiler)
  local format = "`%s %s 2>&1 | grep -Eq '%s' && echo %s || echo %s`"
  return format:format(compiler, word.asks, word.is_old, word.old, word.new)
end

--- A line of a script, in which every plain word is text to the shell.
---@param argv (string|VersionedWord)[]
---@return string
function fpga_project.shell_line(argv)
  local words = tables.map(argv, function(word)
    return type(word) == "string" and text.shell_quote(word) or choice_of(word, tostring(argv[1]))
  end)
  return table.concat(words, " ")
end

local COMPILERS = { aoc = "$(AOC)", ["v++"] = "$(VPP)" }

--- A line of a recipe, in which every plain word is text to make and to the shell.
---@param argv (string|VersionedWord)[]
---@return string
local function recipe_line(argv)
  local compiler = COMPILERS[argv[1]]
  local words = tables.map(argv, function(word)
    return type(word) == "string" and text.shell_quote(word):gsub("%$", "$$")
      or choice_of(word, compiler)
  end)
  words[1] = compiler and compiler .. " $(FLAGS)" or words[1]
  return table.concat(words, " ")
end

---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@param placement? integer[]
---@return table<string, string>
local function xilinx_files(design, config, target, placement)
  local units = fpga_project.units(design, config, target)
  local values = {
    kernels = design.kernels(config, target),
    units = units,
    placement = placement or {},
    memory = config.bank_type:upper(),
  }
  return {
    ["link.ini"] = template.render("fpga/link.ini.in", values),
    ["xrt.ini"] = #units > SCHEDULED_UNITS and template.render("fpga/xrt.ini.in", values) or nil,
  }
end

--- Texts by file name.
---@param design FpgaDesign
---@param config Config
---@param target FpgaTarget
---@param build FpgaBuild
---@return table<string, string>
function fpga_project.files(design, config, target, build)
  local board, source, steps = target.board, design.source(config, target), {}
  for _, stage in ipairs({ "emulation", "report", "hardware" }) do
    steps[stage] = fpga_project.step(design, config, target, stage, build)
  end
  -- A binary does not tell OpenCL its block sizes.
  local record = {
    format = 1,
    benchmark = design.name,
    backend = board.backend,
    board = board.name,
    target = package_of(config, board),
    nodes = target.nodes,
    config = config,
    fmax_mhz = build.fmax,
    seed = build.seed,
    source = design.name .. ".cl",
    source_sha256 = host.sha256(source),
    binary = steps.hardware.binary,
    predicted = build.predicted,
  }
  local is_intel = board.vendor == "intel"
  local values = { design = record, settings = tables.describe(config), is_intel = is_intel }
  values.steps, values.line = steps, recipe_line
  return tables.merge(
    design.files and design.files(config, target) or {},
    is_intel and {} or xilinx_files(design, config, target, build.placement),
    {
      [record.source] = source,
      Makefile = template.render("fpga/Makefile.in", values),
      ["design.json"] = json.encode(record, { indent = true }) .. "\n",
    }
  )
end

return fpga_project
