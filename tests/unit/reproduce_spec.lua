-- reproduce's verdicts on a made-up machine, with a clock that only runs advance.
local as_text = require("search.commands.reproduce.text")
local host = require("host")
local run_rounds = require("search.commands.reproduce.rounds")
local statistics = require("support.statistics")
local verdict = require("search.commands.reproduce.verdict")

local ROW = { metric = "rate", value = 100, spread = { 99, 101 }, better = "higher" }
local LENIENCY = { noise = 0 }

describe("the rounds of reproduce", function()
  local real_now = host.now
  after_each(function()
    host.now = real_now
  end)

  --- Whether ROW holds, its new median, and the runs, where `rate_at` gives the rate at each time.
  local function rerun(rate_at, seconds, is_long)
    local clock, prepared = 0, { is_long = is_long }
    function host.now()
      return clock
    end
    function prepared.run()
      clock = clock + (seconds or 0.25)
      return { status = "ok" }, { { metric = "rate", value = rate_at(clock) } }
    end
    local attempt = { winner = { rows = { ROW } }, prepared = prepared, runs = 0, values = {} }
    run_rounds({ attempt }, LENIENCY, { note = function() end })
    local values = attempt.values[1]
    return { verdict.of(ROW, values, LENIENCY).holds, statistics.median(values), #values }
  end

  local function dip(rate, from, to)
    return function(time)
      return time > from and time <= to and rate or 100
    end
  end

  it("end after three runs that hold", function()
    assert.same({ true, 96, 3 }, rerun(dip(96, 0, math.huge)))
  end)

  it("outlast a dip of seconds, or of half a minute", function()
    assert.same({ true, 100, 3 + 15 * 4 }, rerun(dip(60, 0, 5)))
    assert.same({ true, 100, 3 + 75 * 4 }, rerun(dip(60, 0, 30)))
  end)

  it("find a lasting loss, whatever its good moments", function()
    assert.same({ false, 90, 3 + 75 * 4 }, rerun(dip(90, 0, math.huge)))
    assert.same({ false, 70, 3 + 75 * 4 }, rerun(dip(70, 0, 45)))
  end)

  it("give a slow suspect eleven runs, and a full-size HPL three", function()
    assert.same({ false, 50, 11 }, rerun(dip(50, 0, math.huge), 100))
    assert.same({ false, 50, 3 }, rerun(dip(50, 0, math.huge), 1, true))
  end)
end)

describe("the text of reproduce", function()
  it("does not round a tolerance below the loss that it allowed", function()
    local finding = { benchmark = "fma", backend = "c", metric = "double", mode = "node" }
    finding.verdict, finding.unit, finding.recorded = "holds", "GFLOP/s", { value = 100 }
    finding.value, finding.change, finding.runs, finding.tolerance = 97.7, -0.023, 3, 0.024
    local outcome = { results = { finding }, counts = {}, files = {}, setup = {}, advice = {} }
    outcome.changed = {}
    assert.matches("now 97.7 (-2.3%, 3 runs; tolerance 2.4%)", as_text(outcome), 1, true)
  end)
end)
