-- `report` on journals of 10,000 and 100,000 trials, each of another GEMM configuration.
local Journal = require("results.journal")
local bench = require("tests.bench.bench")
local cli = require("tests.support.cli")
local files = require("support.files")
local host = require("host")
local journals = require("tests.support.journals")
local reporting = require("search.commands.reporting")
local statistics = require("support.statistics")
local tables = require("support.tables")

local ROUNDS = 3

local folders = tables.map({ 10000, 100000 }, function(trials)
  local records = journals.sample()
  journals.add_search(records, trials)
  return journals.folder(records)
end)

local times = { {}, {} }
for round = 1, ROUNDS do
  for index, folder in ipairs(folders) do
    times[index][round] = bench.exec({ cli.program, "report", folder }).seconds
  end
end
local small, large = statistics.median(times[1]), statistics.median(times[2])
local bytes = files.size(folders[1] .. "/report.html") + files.size(folders[1] .. "/report.md")
local figure = ("%.2f s, %.2f MB"):format(small, bytes / 1e6)
bench.target("report of 10,000 trials", figure, "2 s, 2 MB", small < 2 and bytes < 2e6)
figure = ("%.1f x (%.2f s)"):format(large / small, large)
bench.target("report of ten times the trials", figure, "12 x", large <= 12 * small)

-- A tune has read its journal already.
local journal = Journal.read(folders[2] .. "/journal.jsonl")
local start = host.now()
reporting.files(reporting.document(journal), journal)
local seconds, kept = host.now() - start, reporting.seconds(journal)
figure = ("%.2f s"):format(seconds)
bench.target(
  "a tune's files after 100,000 trials",
  figure,
  ("%.2f s"):format(kept),
  seconds <= kept
)
