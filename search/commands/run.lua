-- flopsmith run: build, verify and time one configuration, and leave nothing behind.
local Session = require("search.engine.session")
local all = require("search.benchmarks.catalog")
local console = require("support.console")
local context = require("search.commands.request")
local failure = require("support.failure")
local host = require("host")
local reporting = require("search.commands.reporting")
local roster = require("search.commands.roster")

---@param benchmark Benchmark
---@param found Context
---@param work string
---@return Document
local function measure(benchmark, found, work)
  local session = Session.open(found, work)
  roster.call(session)
  benchmark.run(session)
  if host.interrupted() then
    failure.interrupted("interrupted")
  end
  session.store.journal:append({ type = "end", status = "finished" })
  return reporting.document(session.store.journal)
end

---@type CliCommand
return {
  summary = "Build, verify and time one configuration: the model's guess, changed by --set.",
  examples = [[
flopsmith run fma --set chains=1 --set depth=16     Argonne's form
flopsmith run gemm --set n=3000 --set kc=384
flopsmith run hpl --set n=8000 --layout core --json
flopsmith run hpl --nodes 4 --memory 10%            in an allocation]],
  configure = function(command)
    command:argument("benchmark", all.described .. "."):argname("BENCH")
    context.configure_measuring(command)
    command:option("--bitstream", "Run this FPGA design, built elsewhere."):argname("FILE")
  end,
  run = function(args)
    host.catch_interrupts()
    args.backend = context.backend(args)
    local benchmark = all.find(args.benchmark, args.backend)
    local found = context.read(args, { benchmark })
    local work <close> = Session.temporary_folder(found.platform)
    local result = measure(benchmark, found, work.path)
    if args.json then
      return console.json(result)
    end
    io.stdout:write(reporting.rows(result))
  end,
}
