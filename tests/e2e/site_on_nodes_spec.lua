local cli = require("tests.support.cli")
local detect = require("search.machine.detect")
local nodes = require("tests.support.nodes")
local plans = require("tests.support.plans")
local tables = require("support.tables")
local tuning = require("tests.support.tuning")

describe("a site's profile that reads a variable which the nodes lack", function()
  it("reserves its cores on them, and its value reaches their ranks alone #heavy", function()
    local cpus, token = detect().cpus, "made up'Zq81x$y"
    if #cpus < 2 then
      return pending("this machine has one core")
    end
    local cluster, out = nodes.start(), cli.scratch()
    local site = plans.site(
      ('env = { KEY = "is " .. os.getenv("API_TOKEN") }, reserved = { cpus = { %s } }'):format(
        table.concat(cpus, ", ", 2)
      )
    )
    local env = tables.merge(cluster.env, { API_TOKEN = token })
    local line = "tune hpl --evaluations 1 --memory 30M --json --site"
    local words = tuning.words(line, site, "--out", out, "--hostfile", cluster.hostfile)
    local outcome = cli.run(words, { env = env })
    assert.equal(0, outcome.code, outcome.stderr)
    assert.same({ cpus[1] }, tuning.results(out).machine.cpus)
    assert.not_matches("Zq81x", outcome.stdout .. outcome.stderr)
    assert.equal(1, cli.exec({ "grep", "-rq", "Zq81x", out }).code)

    env.XHPL = cli.script('echo "$NODE $KEY"')
    local lines = cli.lines(cli.succeed({ out .. "/run-hpl.sh" }, { env = env }))
    table.sort(lines)
    assert.same({ "node1 is " .. token, "node2 is " .. token }, lines)
  end)
end)
