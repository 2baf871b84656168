-- flopsmith emit: write one variant's source, with nothing built.
local all = require("search.benchmarks.catalog")
local console = require("support.console")
local context = require("search.commands.request")
local emit_project = require("search.backends.fpga.emit")
local failure = require("support.failure")
local save = require("results.save")
local tables = require("support.tables")
local text = require("support.text")

--- Writes what goes into a folder, and describes all that is emitted.
---@param emitted Emitted
---@param out? string
---@return table
local function write(emitted, out)
  local document = { name = emitted.name, source = emitted.text, command = emitted.command }
  local project = emitted.project
  if project then
    document.path, document.command = emit_project(project, out)
    document.files, document.predicted = tables.keys(project.files), project.row
  elseif out then
    document.path = save(out, emitted.name, emitted.text)
  end
  return document
end

---@param row Row
local function describe(row)
  console.note(
    ("%s: predicted %s%s %s at %g MHz"):format(
      tables.describe(row.config),
      row.upper_bound and "at most " or "",
      text.figure(row.value),
      row.unit,
      row.fmax_mhz
    )
  )
end

--- Refuses what would change nothing in the file.
---@param benchmark Benchmark
---@param request Request
local function refuse_unused(benchmark, request)
  local pins, is_dat = request.pins, benchmark.name == "hpl" and not benchmark.backend
  local of_the_binary = is_dat
    and (tables.keys(pins.gemm)[1] or pins.hpl.update and "update" or pins.hpl.smt and "smt")
  if of_the_binary then
    failure.usage(
      "--set %s is not an option of HPL.dat, which is all that is emitted",
      of_the_binary
    )
  end
end

---@type CliCommand
return {
  summary = "Write one variant's source, an HPL.dat or an FPGA design's folder. Nothing is built.",
  examples = [[
flopsmith emit gemm --set mr=12 --set nr=4 > gemm.c
flopsmith emit gemm --set isa=neon --out kernels     for another CPU
flopsmith emit hpl --memory 50% > HPL.dat
flopsmith emit gemm --board 520n --out gemm          a folder to synthesize]],
  configure = function(command)
    command:argument("benchmark", all.described .. "."):argname("BENCH")
    context.configure(command)
    command:option("--nodes", "How many FPGAs the design is for."):argname("N")
    command:option("--out", "Write into this folder, not to standard output."):argname("DIR")
  end,
  run = function(args)
    args.backend = context.backend(args)
    local benchmark = all.find(args.benchmark, args.backend)
    if args.nodes and not all.is_fpga(benchmark.backend) then
      failure.usage("emit takes --nodes for FPGAs only; for a cluster's HPL.dat, use plan")
    end
    local found = context.read(args, { benchmark })
    refuse_unused(benchmark, found.request)
    local emitted = benchmark.emit(found)
    local document = write(emitted, args.out)
    console.warn(emitted.name == "HPL.dat" and found.platform.warnings or {})
    if args.json then
      return console.json(document)
    end
    io.stdout:write(document.path and document.path .. "\n" or document.source)
    if document.predicted then
      describe(document.predicted)
    end
    if document.command then
      console.note("build it with: " .. document.command)
    end
  end,
}
