local cli = require("tests.support.cli")
local tuning = require("tests.support.tuning")
local user = require("tests.support.user")

--- A benchmark of a script, which gets the parameter `fault`.
local function folder_of(faults, script, more)
  return user.folder({
    ["app.sh"] = "#!/bin/sh\n" .. script,
    ["b.lua"] = ([[return {
      name = "app", parameters = { { "fault", { %s } } },
      command = function(c) return { "./app.sh", c.fault } end,
      unit = "GFLOP/s", better = "higher", %s
    }]]):format(faults, more),
  })
end

local DOTS = "head -c 200000 /dev/zero | tr '\\0' .; echo; echo $1 GFLOPS"
local PLAIN = 'figure = "(%S+) GFLOPS", verify = "%S+ GFLOPS"'

--- An empty line in the journal, which readers skip, says that the function has begun to wait.
local STUCK = [[figure = "(%S+) GFLOPS", verify = function(_, c)
  return c.fault == 1 or os.execute(('echo >>"%s/journal.jsonl"; sleep 99'):format(here("out")))
end]]

describe("a user's command", function()
  it("has its figure found behind a line of 200,000 dots", function()
    local folder = folder_of("12.5", DOTS, PLAIN)
    local document = cli.json({ "run", "b.lua" }, { cwd = folder, timeout = 60 })
    assert.equal(12.5, document.results[1].value)
  end)

  it("fails at once where it prints such a line and no figure", function()
    local folder = folder_of("12.5", cli.replaced(DOTS, "GFLOPS", ""), PLAIN)
    local outcome = cli.run({ "tune", "b.lua" }, { cwd = folder, timeout = 60 })
    assert.matches(
      "(1 wrong); the last ended as wrong:\nit printed no figure",
      outcome.stderr,
      1,
      true
    )
  end)

  it("loses with a figure that is out of all range, and the user is told", function()
    local folder = folder_of('"1e308", "1e-320", "inf", "nan", "2"', "echo $1 GFLOPS", PLAIN)
    local outcome, trials = user.tune(folder)
    assert.equal(0, outcome.code, outcome.stderr)
    assert.matches('cannot win: its figure is "1e308", but must be', outcome.stderr)
    local document = tuning.results(folder .. "/out")
    assert.same({ 5, 4, 2 }, { #trials, document.trials.app.wrong, document.results[1].value })
  end)

  it("is refused where its pattern takes the minutes of a clock time", function()
    local clock = 'figure = "elapsed ([%d.]+)", verify = "elapsed"'
    local outcome = user.tune(folder_of('"1:58.00", "1:02.50"', "echo elapsed $1", clock))
    assert.equal(1, outcome.code)
    assert.matches('takes only 1 of .* in "elapsed 1:02.50"', outcome.stderr)
  end)
end)

describe("a benchmark file's function that does not return", function()
  it("is stopped within the budget, and the winner is written", function()
    local folder = folder_of("1, 2", "echo $1 GFLOPS", STUCK)
    local outcome =
      cli.run(tuning.words("tune b.lua --out out --budget 10s"), { cwd = folder, timeout = 90 })
    assert.equal(0, outcome.code, outcome.stderr)
    assert.matches("fault=2 was not read: b.lua:5: this was still running", outcome.stderr)
    assert.matches("winner +fault=1", outcome.stdout)
  end)

  for _, signal in ipairs({ "INT", "TERM" }) do
    it("is stopped by SIG" .. signal, function()
      local folder = folder_of("1, 2", "echo $1 GFLOPS", STUCK)
      local args = { "tune", folder .. "/b.lua", "--budget", "90s" }
      local outcome = tuning.meanwhile(args, folder .. "/out", "^$", "kill -" .. signal .. " $pid")
      assert.equal(130, outcome.code, outcome.stderr)
      assert.is_true(outcome.seconds < 60)
    end)
  end

  it("is named by its line in a template", function()
    local folder = user.folder({
      ["b.lua"] = user.axpy_file(""),
      ["axpy.c.in"] = "\n% while true do end\n",
    })
    assert.matches("axpy.c.in:2: this does not end", user.tune(folder).stderr)
  end)
end)

describe("a user's kernel", function()
  it("fails its trial where its work makes a figure that is out of all range", function()
    local more = 'unit = "x/s", work = function() return 1e308 end, check_sizes = {},'
    local outcome = user.tune(user.folder({ ["b.lua"] = user.axpy_file("", more) }))
    assert.equal(1, outcome.code)
    assert.matches("%(1 wrong%).*its figure is inf, but must be", outcome.stderr)
  end)
end)
