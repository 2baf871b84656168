-- flopsmith reproduce: runs a tune's winners again, and says whether their figures hold.
local Session = require("search.engine.session")
local allocation = require("search.machine.cluster.allocation")
local as_blocks = require("search.commands.reproduce.blocks")
local consent = require("search.commands.reproduce.consent")
local console = require("support.console")
local failure = require("support.failure")
local host = require("host")
local json = require("support.json")
local reporting = require("search.commands.reporting")
local rounds = require("search.commands.reproduce.rounds")
local setup = require("results.setup")
local stage = require("search.commands.reproduce.stage")
local tables = require("support.tables")
local terminal = require("results.terminal")
local winners = require("search.commands.reproduce.winners")

---@class Reproduction
---@field format integer
---@field reproduced boolean
---@field complete boolean The tune came to its end.
---@field tolerance? number As given.
---@field counts table<Verdict, integer>
---@field results Finding[]
---@field files FileCheck[]
---@field changed string[] The programs, libraries and benchmark files that are not the tune's.
---@field setup {label: string, before: string, now: string}[]
---@field advice table[] On the machine as it is now.

---@param word? string
---@return number?
local function read_tolerance(word)
  local percent = word and tonumber(word:match("^%s*([%d.]+)%s*%%%s*$") or "")
  if word and not (percent and percent < 100) then
    failure.usage('--tolerance "%s" is not a percentage below 100, such as 5%%', word)
  end
  return percent and percent / 100 or nil
end

--- The files of a winner that did not run are checked as far as its row and its part name them.
---@param tuned Tuned
---@param reruns Rerun[]
---@return FileCheck[]
local function check_files(tuned, reruns)
  local checks = {}
  for _, rerun in ipairs(reruns) do
    local winner, origin = rerun.winner, rerun.winner.rows[1].kernel
    local own = origin and { file = origin.file, sha256 = origin.sha256, kind = winner.kind }
    local named = tables.join({ own }, winner.part.files or {})
    for _, wanted in ipairs(rerun.prepared and rerun.prepared.files or named) do
      checks[#checks + 1] = winners.check_file(tuned, wanted)
    end
  end
  return tables.distinct(checks, function(check)
    return check.file
  end)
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
---@param session Session
---@param tolerance? number
---@return Reproduction
local function reproduce(tuned, args, session, tolerance)
  local allowed = { given = tolerance, noise = rounds.noise(tuned.document.results) }
  local reruns = tables.map(tuned.winners, function(winner)
    return stage.prepare(session, tuned, winner, args)
  end)
  rounds.run(reruns, allowed, session.store.progress, args.pacing)
  local findings, counts, checks = {}, json.object({}), check_files(tuned, reruns)
  for _, rerun in ipairs(reruns) do
    for _, finding in ipairs(rounds.findings(rerun, allowed)) do
      table.insert(findings, finding)
      counts[finding.verdict] = (counts[finding.verdict] or 0) + 1
    end
  end
  local now = reporting.document(session.store.journal)
  -- The libraries that won nothing are not loaded, and the rows say which others have changed.
  local before = tables.merge(tuned.document)
  before.provenance = before.provenance and tables.merge(before.provenance, { blas = {} })
  return {
    format = 1,
    reproduced = counts.holds == #findings - (counts.skipped or 0),
    complete = tuned.document.complete,
    tolerance = tolerance,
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
    allocation.configure(command)
    command:option("--site", "The site's profile: a name, or the path of its file."):argname("NAME")
    command:option("--blas", "A library that a winner uses."):argname("PATH"):count("*")
    command:option("--device", "Which of several devices of the same name."):argname("N")
    for _, configure in ipairs(tables.field(winners.parts(), "configure")) do
      configure(command)
    end
  end,
  run = function(args)
    host.catch_interrupts()
    local tolerance = read_tolerance(args.tolerance)
    local tuned = winners.read(args.folder, args.benchmarks)
    consent.require(tuned, args)
    local found = stage.context(tuned, args)
    local work <close> = Session.temporary_folder(found.platform)
    local outcome = reproduce(tuned, args, stage.open(tuned, args, found, work.path), tolerance)
    if args.json then
      console.json(outcome)
    else
      terminal.print(as_blocks(outcome))
    end
    return outcome.reproduced and 0 or 1
  end,
}
