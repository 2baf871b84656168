-- flopsmith tune: search by measuring, and leave the winners in a folder.
local Folder = require("results.folder")
local Progress = require("search.engine.progress")
local Session = require("search.engine.session")
local all = require("search.benchmarks.all")
local context = require("search.cli.context")
local failure = require("support.failure")
local host = require("host")
local hpl_outputs = require("search.hpl.outputs")
local optimize = require("search.engine.optimize")
local outputs = require("results.outputs")
local report = require("results.report")
local strategies = require("search.strategies.all")
local summary = require("results.summary")
local tables = require("support.tables")

local DEFAULT_BENCHMARKS = { "fma", "gemm", "hpl" }

-- Shares of the budget. A stage that has nothing verified yet may run on to the second.
local PLANNED, LAST_CHANCE = 0.98, 1.06
local WRITING_SECONDS = 0.2

-- What no benchmark may take from later ones: this share of their time, and what HPL needs to be
-- built and solved once.
local PROTECTED_SHARE, FIRST_SOLVE_SECONDS = 0.75, 3

---@param args table
---@param benchmarks Benchmark[]
---@param start number
---@return Session
local function open_session(args, benchmarks, start)
  local found = context.read(args, benchmarks)
  local budget = found.request.budget
  local progress = Progress.new(start + budget)
  if args.out == "" then
    failure.usage("--out needs the name of a folder")
  end
  local folder = Folder.open(args.out or ("tuned/" .. found.machine.host), function(message)
    progress:note(message)
  end)
  local session = Session.new(
    tables.merge(found, {
      folder = folder,
      journal = folder.journal,
      progress = progress,
      last_chance = start + LAST_CHANCE * budget - WRITING_SECONDS,
    }),
    folder.path .. "/.flopsmith-cache"
  )
  for _, warning in ipairs(found.warnings) do
    session:note("%s", warning)
  end
  return session
end

---@param session Session
---@param benchmarks Benchmark[]
---@param finish number
---@param confirm? boolean
local function search(session, benchmarks, finish, confirm)
  local last, last_chance = benchmarks[#benchmarks], session.last_chance
  for benchmark, benchmark_finish in optimize.schedule(benchmarks, finish) do
    local protected = PROTECTED_SHARE * (finish - benchmark_finish)
    protected = math.max(protected, last.name == "hpl" and FIRST_SOLVE_SECONDS or 0)
    session.more_to_come = benchmark ~= last
    session.last_chance = last_chance - (session.more_to_come and protected or 0)
    benchmark_finish = math.min(benchmark_finish, session.last_chance)
    if not host.interrupted() then
      benchmark.tune(session, benchmark_finish)
    end
  end
  if confirm and not host.interrupted() then
    session.last_chance = math.huge
    hpl_outputs.confirm(session)
  end
end

--- Whatever ended the search, what it has verified is written and shown.
---@param session Session
---@param status "finished"|"interrupted"|"failed"
---@param as_json? boolean
local function conclude(session, status, as_json)
  local folder = session.folder --[[@as Folder]]
  session.journal:append({ type = "end", status = status })
  local document = summary.document(session.journal)
  local texts = outputs.of(document)
  outputs.write(folder, texts)
  if as_json then
    io.stdout:write(texts["results.json"])
  elseif #document.results > 0 then
    io.stdout:write(report.terminal(document, folder.path))
  end
end

---@type CliCommand
return {
  summary = "Search for the fastest configurations, and write the best HPL.dat.",
  examples = [[
flopsmith tune --budget 2m                  fma, gemm and hpl; the same command resumes
flopsmith tune hpl --memory 20G --confirm   then run the emitted HPL.dat in full
flopsmith tune hpl --hpl ./xhpl             the best HPL.dat and BLAS for your own binary
flopsmith tune hpl --from HPL.dat           say how much faster than your own settings
flopsmith tune all --backend opencl         all of HPC Challenge, on an OpenCL device
flopsmith tune ./stencil.lua                your own kernel or command
flopsmith tune gemm --set kc=256,384        narrow a parameter]],
  configure = function(command)
    command:argument("benchmarks", "all, " .. all.described .. "."):argname("BENCH"):args("*")
    command:option("--budget", "Wall time, such as 90s, 10m (the default) or 2h."):argname("TIME")
    command:option("--out", "Folder for the results (default tuned/HOST)."):argname("DIR")
    context.configure_measuring(command)
    command:option("--evaluations", "At most this many new trials in each search."):argname("N")
    command
      :option("--strategy", "How to search: " .. table.concat(strategies.names, ", ") .. ".")
      :argname("NAME")
    command:option("--hpl", "Tune this xhpl or hpcc, not the built-in solver."):argname("PATH")
    command
      :option("--from", "Start from another tune's folder, or measure an HPL.dat as the baseline.")
      :argname("PATH")
    command:flag("--confirm", "After the search, run the emitted HPL.dat at full size.")
  end,
  run = function(args)
    local start = host.now()
    host.catch_interrupts()
    local benchmarks =
      all.choose(#args.benchmarks > 0 and args.benchmarks or DEFAULT_BENCHMARKS, args.backend)
    local session = open_session(args, benchmarks, start)
    local finish = start + PLANNED * session.request.budget - WRITING_SECONDS
    local finished, raised =
      xpcall(search, failure.traced, session, benchmarks, finish, args.confirm)
    session.progress:clear()
    local status = host.interrupted() and "interrupted" or finished and "finished" or "failed"
    local written, cause = pcall(conclude, session, status, args.json)
    if status == "interrupted" and written then
      failure.interrupted("interrupted; any winner so far is written, and the same command resumes")
    elseif not (finished and written) then
      error(raised or cause, 0)
    end
  end,
}
