-- A benchmark's folder brings its own test to a screen, with no other file touched.
local cli = require("tests.support.cli")
local files = require("support.files")
local host = require("host")
local tables = require("support.tables")

local FILES = {
  ["about.lua"] = 'return { title = "Twin", order = 35 }',
  ["probe.lua"] = [[return {
    name = "twin", title = "Twin", unit = "GB/s", tolerance = 0.1, group = "twin double node",
    program = function(prober)
      return prober:worker(require("search.benchmarks.stream.c"))
    end,
  }]],
}

describe("a benchmark's probe", function()
  it("is measured by screen, and held to --expect", function()
    local program, out = cli.copy_of_program(), cli.scratch()
    local prefix = files.dirname(files.dirname(program))
    cli.succeed({ "cp", "-R", files.dirname(host.lib_dir), prefix })
    local folder = prefix .. "/share/flopsmith/search/benchmarks/twin"
    files.ensure_directory(folder)
    for name, source in pairs(FILES) do
      files.write(folder .. "/" .. name, source)
    end
    local argv = { "screen", "--memory", "8M", "--expect", "twin=1e9", "--out", out }
    local outcome = cli.exec(tables.join({ program }, argv))
    assert.equal(1, outcome.code, outcome.stderr)
    assert.matches("\nTwin +[%d.]+ GB/s", outcome.stdout)
    assert.matches("twin [%d.]+ GB/s misses the expected", outcome.stdout)
    assert.matches(",first,twin,[^,]*,,ok,", files.read(out .. "/screen.csv"))
  end)
end)
