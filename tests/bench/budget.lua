-- A tune ends within its budget plus 10%, with every file written.
local bench = require("tests.bench.bench")
local cli = require("tests.support.cli")
local files = require("support.files")
local tables = require("support.tables")

local FILES = "HPL.dat run-hpl.sh xhpl libflopsmith_blas.so kernels journal.jsonl results.json"

local folder = cli.scratch()
local seconds = bench.exec({ cli.program, "tune", "--budget", "60s", "--out", folder }).seconds
local missing = {}
for name in (FILES .. " report.md"):gmatch("%S+") do
  missing = tables.join(missing, files.kind(folder .. "/" .. name) and {} or { name })
end
local figure = ("%.1f s, %d files missing"):format(seconds, #missing)
bench.target("tune --budget 60s", figure, "66 s", seconds <= 66 and #missing == 0)
