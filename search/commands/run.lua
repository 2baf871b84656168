-- flopsmith run: build, verify and time one configuration, and leave nothing behind.
local Session = require("search.engine.session")
local catalog = require("search.benchmarks.catalog")
local console = require("support.console")
local failure = require("support.failure")
local host = require("host")
local reporting = require("search.commands.reporting")
local requests = require("search.commands.request")
local roster = require("search.commands.roster")

---@param benchmark Benchmark
---@param context Context
---@param work string
---@return Document
local function measure(benchmark, context, work)
  local session = Session.open(context, work)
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
    command:argument("benchmark", catalog.described .. "."):argname("BENCH")
    requests.configure(command, "run")
  end,
  run = function(args)
    host.catch_interrupts()
    args.backend = requests.backend(args)
    local benchmark = catalog.find(args.benchmark, args.backend)
    local context = requests.read(args, { benchmark })
    local work <close> = Session.temporary_folder(context.platform)
    local result = measure(benchmark, context, work.path)
    if args.json then
      return console.json(result)
    end
    io.stdout:write(reporting.rows(result))
  end,
}
