-- The predicted rate of the emitted HPL.dat against its complete run, at N = 30000 or just above.
local Journal = require("results.journal")
local bench = require("tests.bench.bench")
local cli = require("tests.support.cli")
local tables = require("support.tables")

local MEMORY = "6990M"

local folder = cli.scratch()
local arguments =
  { "tune", "hpl", "--budget", "90s", "--memory", MEMORY, "--confirm", "--out", folder }
local emitted = tables.filter(cli.json(arguments, { timeout = 86400 }).results, function(row)
  return row.metric == "emitted"
end)[1]

-- Every sample of the winning settings counts, those that ranked it too.
local settings, cost = tables.merge(emitted.config), 0
settings.n = nil
for _, trial in ipairs(Journal.open(folder .. "/journal.jsonl"):select({ metric = "samples" })) do
  trial.config.n = nil
  local is_winner = tables.describe(trial.config) == tables.describe(settings)
  cost = cost + (is_winner and trial.seconds or 0)
end

local predicted = emitted.prediction
local miss, share = predicted.value / emitted.value - 1, cost / emitted.seconds
bench.note(
  "N = %d: predicted %.1f GFLOP/s (%.1f to %.1f), measured %.1f",
  emitted.config.n,
  predicted.value,
  predicted.spread[1],
  predicted.spread[2],
  emitted.value
)
local figure = ("%+.1f%%, for %.1f%% of the run"):format(100 * miss, 100 * share)
bench.target(
  "prediction of a full run",
  figure,
  "5%, for 15%",
  math.abs(miss) <= 0.05 and share < 0.15
)
