local Build = require("search.backends.fpga.build")
local Space = require("search.engine.space")
local boards = require("search.backends.fpga.boards")
local cards = require("search.backends.fpga.cards")
local cli = require("tests.support.cli")
local corrections = require("search.backends.fpga.corrections")
local design_file = require("search.backends.fpga.design_file")
local designs = require("search.backends.fpga.design")
local files = require("support.files")
local host_program = require("search.backends.fpga.host_program")
local json = require("support.json")
local reader = require("search.backends.fpga.vendor_reports.reader")
local refusal = require("tests.support.refusal")
local samples = require("tests.support.synthesis_samples")
local tables = require("support.tables")

describe("the device for a bitstream", function()
  local cpu = { name = "pthread", platform = "Portable Computing Language", kind = "cpu" }
  local gpu = { name = "A100", platform = "NVIDIA CUDA", kind = "gpu" }
  local emulator = {
    name = "Intel(R) FPGA Emulation Device",
    platform = "Intel(R) FPGA Emulation Platform for OpenCL(TM)",
    kind = "accelerator",
  }
  local other =
    { name = "pac_s10_dc", platform = "Intel(R) FPGA SDK for OpenCL", kind = "accelerator" }
  local card = tables.merge(other, { name = "p520_hpc_sg280l : BittWare" })
  local list = { gpu, emulator, other, card, cpu }

  it("is the board's own card, and source is checked on the CPU", function()
    assert.same(
      { runner = card, checker = cpu, is_fpga = true },
      cards.among(list, boards.load("520n"))
    )
  end)

  it("is no FPGA if it is an emulator, or if the cards are another vendor's", function()
    local emulated = cards.among(list, boards.load("520n"), emulator)
    assert.same({ runner = emulator, checker = cpu, is_fpga = false }, emulated)
    assert.same(
      { runner = cpu, checker = cpu, is_fpga = false },
      cards.among(list, boards.load("u280"))
    )
  end)

  it("is on as few hosts as share the FPGAs evenly", function()
    assert.same({ "a", "b" }, cards.spread({ "a", "b", "c" }, 4, 2))
    assert.same({ "a", "b", "c" }, cards.spread({ "a", "b", "c" }, 3, 2))
    assert.is_nil(cards.spread({ "a", "b", "c" }, 4, 1))
  end)
end)

describe("the model's corrections", function()
  local design = { model = {} }
  function design.model.resources()
    return { units = { { logic = 100000, ram_blocks = 4000, dsp = 2000 } } }
  end
  local variant = { design = design, target = { board = boards.load("520n") } }

  local function build(stage, config, fmax_mhz, resources)
    resources.stage, resources.scope = stage == "report" and "estimate" or "final", "device"
    local result = { status = "ok", fmax_mhz = fmax_mhz, resources = resources }
    local own = { stage = stage, config = config, result = result }
    return setmetatable(tables.merge(variant, own), Build)
  end

  -- The shell is 1047 DSPs and 2627 RAMs in an estimate, and 332 RAMs in a final report.
  local estimate = build("report", {}, nil, { dsp = 1047 + 3000, ram_blocks = 2627 + 12000 })
  local final = build("hardware", { width = 8 }, 200, { ram_blocks = 332 + 2000 })

  it("believe an estimate's DSPs, but little of its RAM", function()
    local factors = corrections.from({ estimate }, {})({})
    assert.near(1.5, factors.dsp, 0.03)
    assert.near(1.25, factors.ram_blocks, 1e-9)
    assert.same({}, { factors.logic, factors.fmax_mhz })
    assert.is_false(corrections.is_doubtful(estimate))
  end)

  it("put a final report above any estimate, and the nearest design above others", function()
    assert.near(0.5, corrections.from({ estimate }, { final })({ width = 8 }).ram_blocks, 0.03)
    local corrector = corrections.from({}, { final, build("hardware", { width = 4 }, 400, {}) })
    assert.is_true(corrector({ width = 8 }).fmax_mhz < 250)
    assert.is_true(corrector({ width = 4 }).fmax_mhz > 330)
  end)
end)

describe("a bitstream's design.json", function()
  local SAMPLE = "tests/samples/design-1"

  it("of format 1 still names the kernels that were built from it", function()
    local file = design_file.beside(SAMPLE .. "/hardware/hpl.aocx")
    local own = require("search.benchmarks." .. file.benchmark .. ".fpga")
    local target = { board = boards.load(file.board), dialect = "intel", nodes = file.nodes }
    local config = designs.config(own, target, Space.pins_of(file.config))
    assert.same({ file.config, 250 }, { config, file.fmax_mhz })
    assert.equal("hpl_factor_channels_float_b512_r8", own.kernels(config, target)[1].name)
  end)

  it("is refused with the cause when it is damaged or newer", function()
    local folder, sample = cli.scratch(), files.read(SAMPLE .. "/design.json")
    local CAUSES = {
      [sample:sub(1, 50)] = "is damaged: .*ends too early",
      [cli.replaced(sample, '"format": 1', '"format": 2')] = "format 2, which needs a newer",
      [cli.replaced(sample, '"nodes": 4', '"nodes": 4.5')] = "nodes must be a whole number",
      [cli.replaced(sample, '"board"', '"card"')] = "board must be text",
      [sample:gsub('"fmax_mhz": [%d.]+', '"fmax_mhz": 0')] = "fmax_mhz must be",
    }
    for text, cause in pairs(CAUSES) do
      files.write(folder .. "/design.json", text)
      assert.matches(cause, refusal(design_file.beside, folder .. "/hpl.aocx"))
    end
  end)
end)

describe("the figures of a build", function()
  it("count each compute unit of the compile step's estimate, and no false DSPs", function()
    local folder = cli.scratch()
    local figures = { logic = 100, registers = 200, ram_blocks = 7, dsp = 0, fmax_mhz = 411 }
    files.write(folder .. "/system_estimate_k.xtxt", samples.system_estimate(figures))
    local found = reader.figures(folder, "estimate", { { kernel = "k" }, { kernel = "k" } })
    assert.same({ 200, 14 }, { found.resources.logic, found.resources.ram_blocks })
    assert.equal(json.null, found.resources.dsp)
    assert.is_nil(found.fmax_mhz)
    assert.same({}, reader.figures(folder, "final", {}))
  end)
end)

describe("a bitstream beyond the look-ahead rule", function()
  it("is no contender in a tune, and is named when it is run", function()
    local design = require("search.benchmarks.randomaccess.fpga")
    local target = { board = boards.load("520n"), dialect = "intel", nodes = 1 }
    local scope, remarks = { design = design, target = target, root = cli.scratch() }, {}
    scope.limits = { seconds = 1 }
    for copies = 1, 2 do
      local pins = Space.pins_of({ replications = copies, block_size = 1024, width = 1 })
      local config = designs.config(design, target, pins)
      local build = Build.new(scope, "hardware", config, 300, 1)
      build:prepare({})
      remarks[copies] = table.concat(host_program.workload(build).remarks)
    end
    local configs = tables.field(Build.existing(scope, "hardware", {}, {}), "config")
    assert.same({ 1 }, tables.field(configs, "replications"))
    assert.not_matches("look%-ahead", remarks[1])
    assert.matches("look%-ahead", remarks[2])
  end)
end)
