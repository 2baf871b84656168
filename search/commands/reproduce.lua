-- flopsmith reproduce: runs a tune's winners again, and says whether their figures hold.
local Session = require("search.engine.session")
local Stage = require("search.commands.reproduce.stage")
local all = require("search.benchmarks.catalog")
local allocation = require("search.machine.cluster.allocation")
local as_text = require("search.commands.reproduce.text")
local consent = require("search.commands.reproduce.consent")
local console = require("support.console")
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")
local json = require("support.json")
local read_tune = require("results.read_tune")
local read_winners = require("search.commands.reproduce.winners")
local rerun = require("search.commands.reproduce.rerun")
local setup = require("results.setup")
local summary = require("results.summary")
local tables = require("support.tables")
local text = require("support.text")
local verdict = require("search.commands.reproduce.verdict")

---@class Reproduction
---@field format integer
---@field reproduced boolean
---@field complete boolean the tune came to its end
---@field tolerance? number as given
---@field counts table<Verdict, integer>
---@field results Finding[]
---@field files FileCheck[]
---@field changed string[] the programs, libraries and benchmark files that are not the tune's
---@field setup {label: string, before: string, now: string}[]
---@field advice table[] on the machine as it is now

---@param word? string
---@return number?
local function read_tolerance(word)
  local percent = word and tonumber(word:match("^%s*([%d.]+)%s*%%%s*$") or "")
  if word and not (percent and percent < 100) then
    failure.usage('--tolerance "%s" is not a percentage below 100, such as 5%%', word)
  end
  return percent and percent / 100 or nil
end

--- The benchmark files among the words, by the names that they declare.
---@param words string[]
---@return table<string, string> paths
local function named_files(words)
  local paths = {}
  for _, word in ipairs(tables.filter(words, files.is_lua_path)) do
    local name = all.find(word).name
    if paths[name] and files.absolute(paths[name]) ~= files.absolute(word) then
      failure.usage("%s and %s are both the benchmark %s; name one", paths[name], word, name)
    end
    paths[name] = word
  end
  return paths
end

--- Those of the benchmarks that are named, if any.
---@param winners Winner[]
---@param words string[]
---@param paths table<string, string>
---@return Winner[]
local function chosen(winners, words, paths)
  local known = tables.distinct(tables.map(winners, function(winner)
    return winner.rows[1].benchmark
  end))
  local built_in = tables.map(words, function(word)
    return not files.is_lua_path(word) and all.name_of(word) or nil
  end)
  local names = tables.map(tables.join(built_in, tables.keys(paths)), function(name)
    return (name == "all" or tables.index(known, name)) and name
      or failure.usage("%s, in this folder", text.unknown("benchmark", name, known))
  end)
  return tables.filter(winners, function(winner)
    return not names[1]
      or tables.index(names, "all")
      or tables.index(names, winner.rows[1].benchmark)
  end)
end

---@param args table
---@return Tuned
local function read_tuned(args)
  local journal = read_tune(args.folder)
  local winners, document, kinds = read_winners(journal)
  if not winners[1] then
    failure.usage("the tune in %s has no result to reproduce", args.folder)
  end
  local paths = named_files(args.benchmarks)
  winners = chosen(winners, args.benchmarks, paths)
  return {
    path = files.absolute(args.folder),
    journal = journal,
    document = document,
    kinds = kinds,
    winners = winners,
    files = paths,
    libraries = consent.given_libraries(winners, args),
  }
end

--- A folder's own binaries are never run, so no figure here vouches for an edited one.
---@param findings Finding[]
---@param checks FileCheck[]
---@return string[]
local function changed_in(findings, checks)
  local edited = tables.map(checks, function(check)
    return check.state == "edited"
        and check.is_program
        and "the folder's " .. check.file .. " (not run)"
      or nil
  end)
  local changed = tables.join(table.unpack(tables.field(findings, "changed")))
  return tables.distinct(tables.join(changed, edited))
end

---@param tuned Tuned
---@param args table
---@param found Context
---@param work string
---@return Reproduction
local function reproduce(tuned, args, found, work)
  local stage, counts = Stage.open(tuned, args, found, work), json.object({})
  local leniency = { given = args.allowed_loss, noise = verdict.noise(tuned.document.results) }
  local findings, checks = rerun(stage, leniency)
  for _, finding in ipairs(findings) do
    counts[finding.verdict] = (counts[finding.verdict] or 0) + 1
  end
  local now = summary.document(stage.session.store.journal)
  -- The libraries that won nothing are not loaded, and the rows say which others have changed.
  local before = tables.merge(tuned.document)
  before.provenance = before.provenance and tables.merge(before.provenance, { blas = {} })
  return {
    format = 1,
    reproduced = counts.holds == #findings - (counts.skipped or 0),
    complete = tuned.document.complete,
    tolerance = args.allowed_loss,
    counts = counts,
    results = findings,
    files = checks,
    changed = changed_in(findings, checks),
    setup = setup.changes(before, now),
    advice = now.machine.advice or {},
  }
end

---@type CliCommand
return {
  summary = "Run a tune's winners again, and exit with 1 unless their figures hold.",
  examples = [[
flopsmith reproduce tuned/node1                      after an update
flopsmith reproduce tuned/node1 ./stencil.lua        your own benchmark, as in CI
flopsmith reproduce tuned/node1 --tolerance 10%      a fixed allowance
flopsmith reproduce tuned/node1 hpl --confirm        only HPL, also at full size]],
  configure = function(command)
    command:argument("folder", "The folder of a tune. It is only read."):argname("DIR")
    command
      :argument("benchmarks", "Only these: names, all, or the paths of your own benchmark files.")
      :argname("BENCH")
      :args("*")
    command
      :option("--tolerance", "How much worse a figure may be (default: by the noise, 5% to 25%).")
      :argname("N%")
    command:flag("--confirm", "Also run a confirmed HPL.dat at full size.")
    allocation.configure(command)
    command:option("--site", "The site's profile: a name, or the path of its file."):argname("NAME")
    command:option("--board", "The FPGA board's file, if the tune had one."):argname("PATH")
    command:option("--hpl", "The xhpl or hpcc, if the tune had one."):argname("PATH")
    command:option("--blas", "A library that a winner uses."):argname("PATH"):count("*")
    command:option("--bitstream", "A winning FPGA bitstream."):argname("PATH"):count("*")
    command:option("--device", "Which of several OpenCL devices of the same name."):argname("N")
  end,
  run = function(args)
    host.catch_interrupts()
    args.allowed_loss = read_tolerance(args.tolerance)
    local tuned = read_tuned(args)
    consent.require(tuned, args)
    local found = Stage.context(tuned, args)
    local work <close> = Session.temporary_folder(found.platform)
    local outcome = reproduce(tuned, args, found, work.path)
    if args.json then
      console.json(outcome)
    else
      io.stdout:write(as_text(outcome))
    end
    return outcome.reproduced and 0 or 1
  end,
}
