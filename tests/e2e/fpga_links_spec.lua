-- A build takes most of a run's time, so few sources serve many runs.
local fpga = require("tests.support.fpga")
local hpcc = require("tests.support.hpcc")
local tables = require("support.tables")

local TINY = {
  beff = {},
  ptrans = { block_size = 32, width = 16 },
  hpl = { block_size = 8, register_block = 2 },
}
local CHANNELS = { link = "channels", replications = 2 }
local HOST = { link = "host", replications = 4 }

local function run_of(name, dialect, nodes, fixed, counting)
  local design = require("search.benchmarks." .. name .. ".fpga")
  local target = fpga.target(dialect, { nodes = nodes, counting = counting })
  local config = fpga.config(design, target, tables.merge(TINY[name], fixed))
  config = fixed.n and config or design.small(config, target)
  return { design = design, target = target, config = config }
end

local function counted(name, nodes, ...)
  return run_of(name, "intel", nodes, tables.merge(...), true)
end

--- Over channels, with the emitted routing changed.
local function recabled(name, nodes, edit)
  local run = counted(name, nodes, CHANNELS)
  local emitted = run.design.files(run.config, run.target)
  run.design = tables.merge(run.design, {
    files = function()
      return { ["routing.txt"] = edit(emitted["routing.txt"]) }
    end,
  })
  return run
end

--- Plugs two ends, as CARD:CHANNEL, into each other's places.
local function swapping(one, other)
  return function(routing)
    return (routing:gsub("%d+:%d", { [one] = other, [other] = one }))
  end
end

local function assert_work_is_the_models(runs)
  for index, measurement in ipairs(fpga.assert_pass(runs)) do
    local run = runs[index]
    for count, expected in pairs(run.design.model.work(run.config, run.target)) do
      assert.equal(expected, measurement.details.facts[count], count .. " of run " .. index)
    end
  end
end

--- Each case is a run, and the cause that it must give.
local function assert_wrong(cases)
  for index, measurement in ipairs(fpga.run_all(tables.field(cases, 1))) do
    assert.equal("wrong", measurement.status, index .. ": " .. tostring(measurement.log))
    assert.matches(cases[index][2], measurement.stderr)
  end
end

describe("the FPGA designs that communicate #heavy", function()
  if not hpcc.device() then
    return pending("need an OpenCL device")
  end

  for _, name in ipairs(tables.keys(TINY)) do
    it("verify " .. name .. " in every dialect with 1, 2 and 4 replications", function()
      local double = { type = name ~= "beff" and "double" or nil }
      local runs = {}
      for _, replications in ipairs({ 1, 2, 4 }) do
        local fixed = { replications = replications }
        table.insert(runs, run_of(name, "xilinx", 1, fixed))
        table.insert(runs, run_of(name, "opencl", 1, tables.merge(fixed, double)))
      end
      local single = tables.merge(CHANNELS, double, { replications = 1 })
      table.insert(runs, 3, run_of(name, "intel", 1, single))
      fpga.assert_pass(runs)
      assert_work_is_the_models({ counted(name, 1, CHANNELS), counted(name, 1, HOST) })
    end)

    it("verify " .. name .. " on 2 and 4 ranks both ways, with the work of the model", function()
      assert_work_is_the_models({
        counted(name, 2, CHANNELS),
        counted(name, 4, CHANNELS),
        counted(name, 2, HOST),
        counted(name, 4, HOST),
      })
    end)
  end

  it("forward panels round a ring, also to a card that has no block", function()
    assert_work_is_the_models({ counted("hpl", 4, CHANNELS, { p = 4, n = 24 }) })
  end)

  it("give a card without a partner its share of PTRANS", function()
    assert_work_is_the_models({ counted("ptrans", 3, CHANNELS) })
  end)

  it("fail with a wrong cable", function()
    assert_wrong({
      { recabled("beff", 4, swapping("1:1", "1:3")), "payload_errors" },
      { recabled("ptrans", 2, swapping("1:1", "1:3")), "max_error" },
      { recabled("hpl", 2, swapping("1:0", "1:1")), "channel 1 of card 1 awaits 256 bytes" },
      { recabled("hpl", 4, swapping("0:0", "0:2")), "channel 0 of card 0 must lead to card 1" },
      { recabled("ptrans", 1, hpcc.replacing("0:2 0:3", "")), "channel 2 .* has no cable" },
    })
  end)

  it("read a routing that an editor has saved, and name the line of a bad one", function()
    local measurements = fpga.run_all({
      recabled("beff", 1, function(routing)
        return "\239\187\191" .. routing:gsub("\n", "\r\n\r\n"):gsub(" ", "\t")
      end),
      recabled("beff", 1, hpcc.replacing("0:2 0:3", "0:2 1:3")),
    })
    assert.equal("ok", measurements[1].status)
    assert.matches("routing.txt line 4: expected CARD:CHANNEL", measurements[2].stderr)
  end)

  it("fail with a corrupted kernel", function()
    local function corrupted(name, fixed, old, new)
      return tables.merge(run_of(name, "intel", 1, fixed), { edit = hpcc.replacing(old, new) })
    end
    assert_wrong({
      { corrupted("beff", {}, "= key + w", "= (round == 3) + key + w"), "payload_errors" },
      { corrupted("ptrans", {}, "turn(values, line)", "turn(values, line & 7)"), "max_error" },
      {
        corrupted("ptrans", { link = "channels" }, "(block > 0)", "(block > 1)"),
        "writes %d+ bytes",
      },
      -- HPL's residual, which is checked first, passes without a single trailing update.
      { corrupted("hpl", { n = 512 }, "values[j] - sum", "values[j]"), "factor_error" },
    })
  end)
end)
