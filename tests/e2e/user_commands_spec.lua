local cli = require("tests.support.cli")
local files = require("support.files")
local tables = require("support.tables")
local tuning = require("tests.support.tuning")
local user = require("tests.support.user")

--- Name, what the script does, the status, and what the log says.
local FAULTS = {
  { "slow", "echo 0.1 s; echo 9.5 s PASSED", "ok" },
  { "quick", "echo 2.5 s PASSED >&2", "ok" },
  { "zero", "echo 0.0 s PASSED", "wrong", "must be a number above 0" },
  { "negative", "echo took -1.5 s PASSED", "wrong", "only 1.5 of a longer or negative" },
  { "exponent", "echo 7e+01 s PASSED", "wrong", "only 01 of a longer" },
  { "comma", "echo 9,1 s PASSED", "wrong", "only 1 of a longer" },
  { "nan", "echo nan s PASSED", "wrong", '"nan", but must be' },
  { "silent", "echo PASSED", "wrong", "printed no figure" },
  { "unverified", "echo 0.1 s FAILED", "wrong", 'lacks "PASSED"' },
  { "failing", "echo 0.1 s PASSED; exit 7", "crash", "status 7" },
  { "killed", "echo 0.1 s PASSED; kill -SEGV $$", "crash", "signal 11" },
  { "hang", "echo 0.1 s PASSED; sleep 60", "timeout", "stopped after" },
  { "flood", "yes 0.1 s PASSED | head -c 5000000", "crash", "flooded" },
}

describe("a tune of a user's faulty command", function()
  local folder, trials

  lazy_setup(function()
    local cases = tables.map(FAULTS, function(fault)
      return ("%s) %s;;\n"):format(fault[1], fault[2])
    end)
    folder = user.folder({
      ["app.sh"] = "#!/bin/sh\ncase $1 in\n" .. table.concat(cases) .. "esac\n",
      ["b.lua"] = ([[return {
        name = "app", parameters = { { "fault", { "%s" } } }, timeout = 1.5,
        command = function(c) return { "./app.sh", c.fault } end,
        figure = "([%%d.na]+) s", unit = "s", better = "lower", verify = "PASSED",
      }]]):format(table.concat(tables.field(FAULTS, 1), '", "')),
    })
    trials = user.by_fault(select(2, user.tune(folder, "", cli.paced(cli.HANGS))))
  end)

  for _, fault in ipairs(FAULTS) do
    it(("records %s as %s"):format(fault[1], fault[3]), function()
      assert.equal(fault[3], trials[fault[1]].status, trials[fault[1]].log)
      assert.matches(fault[4] or "^$", trials[fault[1]].log or "")
    end)
  end

  it("takes the last figure of an output, and lets the lowest verified one win", function()
    assert.equal(9.5, trials.slow.value)
    local row = tuning.results(folder .. "/out").results[1]
    assert.same({ "quick", 2.5 }, { row.config.fault, row.value })
    assert.matches("app.sh' quick$", row.command)
  end)

  it("starts afresh when the program has changed", function()
    files.append(folder .. "/app.sh", "echo 1.25 s >&2\n")
    local _, all = user.tune(folder, "--set fault=quick")
    assert.same({ #FAULTS + 1, 1.25 }, { #all, all[#all].value })
  end)
end)

describe("a user's command", function()
  it("runs in the example", function()
    local row = cli.json(tuning.words("run examples/sieve.lua --set segment=32768")).results[1]
    assert.same({ "s", "lower", "./sieve 32768" }, { row.unit, row.better, row.command })
  end)

  it("gets its words, environment, input and one build, in a fresh folder", function()
    local folder = user.folder({
      ["app.sh"] = '#!/bin/sh\ntest -e result || printf "%s|" "$1" "$SIZE" "$(cat built)" >result',
      ["settings.in"] = "size {{size}}",
      ["b.lua"] = [[return {
        name = "app", parameters = { { "size", multiples(3, 1, 2) } }, template = "settings.in",
        build = { "sh", "-c", 'cp settings built; printf x >>"$0/builds"', here(".") },
        command = { here("app.sh"), "$(a; b) *" },
        environment = function(c) return { SIZE = c.size / 3 } end,
        figure = function(_, c) return c.size end, unit = "points", better = "higher",
        verify = function(_, c, folder)
          local result = io.open(folder .. "/result"):read("a")
          io.open(folder .. "/result", "w"):close()
          return result == ("$(a; b) *|%d|size %d|"):format(c.size // 3, c.size), result
        end,
      }]],
    })
    local outcome = user.tune(folder)
    assert.equal(0, outcome.code, outcome.stderr)
    local document = tuning.results(folder .. "/out")
    assert.same({ "ok" }, tables.keys(document.trials.app))
    assert.equal("size 6\n", files.read(folder .. "/out/" .. document.results[1].kernel.file))
    assert.equal("xx", files.read(folder .. "/builds"))
  end)

  it("is stopped when one of its processes eats memory", function()
    local outcome = user.tune(user.folder({
      ["b.lua"] = [[return {
        name = "app", parameters = {}, memory = 100 << 20,
        command = { "sh", "-c", "head -c 3000000000 /dev/zero | tail -n 1 | wc -c" },
        figure = "(%d+)", unit = "B", better = "higher", verify = "0",
      }]],
    }))
    assert.matches("%(1 memory%).*more than 100 MiB", outcome.stderr)
  end)

  it("has a failed build recorded, with the way to name one's own file", function()
    local outcome = user.tune(user.folder({
      ["b.lua"] = [[return {
        name = "app", parameters = {}, build = { "cc", "axpy.c" }, command = { "./a.out" },
        figure = "(%S+)", unit = "s", better = "lower", verify = "PASSED",
      }]],
    }))
    assert.equal(1, outcome.code)
    assert.matches('%(1 compile%).*here%("axpy.c"%)', outcome.stderr)
  end)
end)
