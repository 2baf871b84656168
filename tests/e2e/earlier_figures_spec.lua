local cli = require("tests.support.cli")
local files = require("support.files")
local json = require("support.json")
local samples = require("tests.support.hpl_samples")
local tuning = require("tests.support.tuning")
local user = require("tests.support.user")

describe("inspect --from", function()
  it("takes the tune's rate at the nearer size, and says if that was predicted", function()
    local tune, results =
      cli.scratch(), {
        { metric = "search", basis = "measured", value = 10, config = { n = 2000 } },
        { metric = "emitted", basis = "predicted", value = 50, config = { n = 40000 } },
      }
    results[1].benchmark, results[2].benchmark = "hpl", "hpl"
    files.write(tune .. "/results.json", json.encode({ format = 1, results = results }))
    for n, row in pairs({ ["3000"] = results[1], ["30000"] = results[2] }) do
      local dat = cli.tree({ ["HPL.dat"] = samples.dat({ [6] = n }) }) .. "/HPL.dat"
      local rate = cli.json({ "inspect", dat, "--from", tune }).time.rate
      assert.same({ row.value, row.basis }, { rate.gflops, rate.basis })
      assert.matches(("^%s at N = %d "):format(row.basis, row.config.n), rate.source)
    end
  end)
end)

describe("a resumed tune of a user's command", function()
  local function winner(folder)
    return tuning.results(folder .. "/out").results[1]
  end

  local function tune(folder)
    local outcome = user.tune(folder)
    assert.equal(0, outcome.code, outcome.stderr)
    return outcome
  end

  it("labels the earlier figure where the budget is too short to run its winner again", function()
    local folder = user.folder({
      ["app.sh"] = '#!/bin/sh\nsleep "$(cat "$(dirname "$0")/delay")"; echo 1 s ok\n',
      ["delay"] = "0",
      ["b.lua"] = [[return {
        name = "app", parameters = {}, command = { "./app.sh" },
        figure = "(%S+) s", unit = "s", better = "lower", verify = "ok",
      }]],
    })
    tune(folder)
    assert.is_nil(winner(folder).from_earlier_tune)
    files.write(folder .. "/delay", "30")
    local outcome = cli.run(tuning.words("tune b.lua --out out --budget 1s"), { cwd = folder })
    assert.matches("1.00 s %(not measured by this tune", outcome.stdout)
    assert.matches("not measured by this tune", files.read(folder .. "/out/report.md"))
    assert.is_true(winner(folder).from_earlier_tune)
    files.write(folder .. "/delay", "0")
    assert.not_matches("not measured", tune(folder).stdout)
    assert.is_nil(winner(folder).from_earlier_tune)
  end)
end)
