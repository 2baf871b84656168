-- flopsmith run: build, verify and time one configuration, and leave nothing behind.
local Journal = require("results.journal")
local Progress = require("search.engine.progress")
local Session = require("search.engine.session")
local all = require("search.benchmarks.all")
local context = require("search.cli.context")
local design_file = require("search.fpga.design_file")
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")
local json = require("support.json")
local report = require("results.report")
local roster = require("search.cluster.roster")
local summary = require("results.summary")
local tables = require("support.tables")

---@param benchmark Benchmark
---@param found Context
---@param work string
---@return Document
local function measure(benchmark, found, work)
  local fields = { journal = Journal.open(), progress = Progress.new(), last_chance = math.huge }
  local session = Session.new(tables.merge(found, fields), work)
  for _, warning in ipairs(found.warnings) do
    session:note("%s", warning)
  end
  roster.call(session)
  benchmark.run(session)
  if host.interrupted() then
    failure.interrupted("interrupted")
  end
  session.journal:append({ type = "end", status = "finished" })
  return summary.document(session.journal)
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
    args.backend = args.backend or args.bitstream and design_file.backend_of(args.bitstream)
    local benchmark = all.find(args.benchmark, args.backend)
    local found = context.read(args, { benchmark })
    -- TMPDIR is seldom shared by the nodes.
    local work = files.temporary_directory(found.cluster.allocation and "." or nil)
    local finished, result = xpcall(measure, failure.traced, benchmark, found, work)
    files.remove(work)
    if not finished then
      error(result, 0)
    end
    io.stdout:write(
      args.json and json.encode(result, { indent = true }) .. "\n" or report.rows(result)
    )
  end,
}
