-- A tune ends within its budget plus 10%, with every file written.
local bench = require("tests.bench.bench")
local cli = require("tests.support.cli")
local files = require("support.files")
local tables = require("support.tables")

local ALWAYS =
  { "HPL.dat", "run-hpl.sh", "journal.jsonl", "results.json", "report.md", "report.html" }

local function tune(arguments, budget, more_files)
  local folder = cli.scratch()
  arguments = tables.join({ "tune" }, arguments, { "--budget", budget .. "s" })
  local seconds = bench.exec(tables.join({ cli.program }, arguments, { "--out", folder })).seconds
  local missing = tables.filter(tables.join(ALWAYS, more_files), function(name)
    return not files.kind(folder .. "/" .. name)
  end)
  bench.target(
    table.concat(arguments, " "),
    ("%.1f s, %d files missing"):format(seconds, #missing),
    ("%.0f s"):format(1.1 * budget),
    seconds <= 1.1 * budget and #missing == 0
  )
end

tune({}, 60, { "xhpl", "libflopsmith_blas.so", "kernels" })
tune({ "hpl", "--hpl", "hpcc" }, 20, {})
tune({ "all" }, 60, { "hpccinf.txt", "hpcc-summary.txt" })
