local fpga = require("tests.support.fpga")
local hpcc = require("tests.support.hpcc")
local tables = require("support.tables")

local TINY = {
  beff = {},
  ptrans = { block_size = 16, width = 8 },
  hpl = { block_size = 8, register_block = 2 },
}
local NAMES = tables.keys(TINY)

local function run_of(name, dialect, nodes, fixed, more)
  local design = require("search.benchmarks.fpga." .. name)
  local target = fpga.target(dialect, { nodes = nodes, counting = more and more.counting })
  local config = fpga.config(design, target, tables.merge(TINY[name], fixed))
  config = fixed.n and config or design.small(config, target)
  return tables.merge({ design = design, target = target, config = config }, more or {})
end

--- The run, with one line of its emitted routing changed after another.
local function recabled(run, changes)
  local design = tables.merge(run.design, {
    files = function(config, target)
      local emitted = run.design.files(config, target)
      for old, new in pairs(changes) do
        emitted["routing.txt"] = hpcc.replacing(old, new)(emitted["routing.txt"])
      end
      return emitted
    end,
  })
  return tables.merge(run, { design = design })
end

local function assert_wrong(runs)
  for index, measurement in ipairs(fpga.run_all(runs)) do
    assert.equal("wrong", measurement.status, index .. ": " .. tostring(measurement.log))
    assert.matches(runs[index].cause, measurement.stderr)
  end
end

describe("the FPGA designs that communicate", function()
  if not hpcc.device() then
    return pending("needs an OpenCL device")
  end

  for _, name in ipairs(NAMES) do
    it("verify " .. name .. " in every dialect with 1, 2 and 4 replications", function()
      local runs = {}
      for _, dialect in ipairs({ "intel", "xilinx", "opencl" }) do
        for _, replications in ipairs({ 1, 2, 4 }) do
          local link = dialect == "intel" and replications ~= 2 and "channels" or "host"
          table.insert(runs, run_of(name, dialect, 1, { replications = replications, link = link }))
        end
      end
      fpga.assert_pass(runs)
    end)

    it("verify " .. name .. " on 2 and 4 ranks both ways, with the work of the model", function()
      local runs = {}
      for _, link in ipairs({ "host", "channels" }) do
        for _, nodes in ipairs({ 2, 4 }) do
          local fixed = { replications = 2, link = link }
          table.insert(runs, run_of(name, "intel", nodes, fixed, { counting = true }))
        end
      end
      for index, measurement in ipairs(fpga.assert_pass(runs)) do
        local run = runs[index]
        for count, expected in pairs(run.design.model.work(run.config, run.target)) do
          assert.equal(expected, measurement.details.facts[count], count .. " of run " .. index)
        end
      end
    end)
  end

  it("forward panels along a ring, serve a lone card, and spread words over channels", function()
    fpga.assert_pass({
      run_of("hpl", "intel", 3, { link = "channels", p = 3, type = "double", register_block = 4 }),
      run_of("hpl", "intel", 4, { link = "channels", p = 1, n = 24 }),
      run_of("ptrans", "intel", 3, { link = "channels", replications = 2, type = "double" }),
      run_of("ptrans", "intel", 2, { link = "channels", replications = 4, n = 16 }),
    })
  end)

  it("fail with a wrong cable", function()
    local function wrong(name, nodes, fixed, cause, changes)
      local run = run_of(name, "intel", nodes, tables.merge(fixed, { link = "channels" }))
      return tables.merge(recabled(run, changes), { cause = cause })
    end
    local crossed = { ["0:0 1:1"] = "0:0 1:3 ", ["0:2 1:3"] = "0:2 1:1 " }
    assert_wrong({
      wrong("beff", 4, {}, "payload_errors", crossed),
      wrong("ptrans", 2, { replications = 4 }, "max_error", crossed),
      wrong("hpl", 2, {}, "channel 1 of card 1 awaits", { ["0:0 1:1"] = "0:0 1:0", ["1:0 0:1"] = "1:1 0:1" }),
      wrong("hpl", 4, {}, "must lead to card 1, but is cabled to another", { ["0:0 1:1"] = "0:0 2:3 ", ["0:2 2:3"] = "0:2 1:1 " }),
      wrong("ptrans", 2, {}, "channel 0 of card 1 must .* has no cable", { ["1:0 0:1"] = "" }),
    })
  end)

  it("fail with a corrupted kernel", function()
    local function wrong(name, fixed, cause, old, new)
      return run_of(name, "intel", 1, fixed, { edit = hpcc.replacing(old, new), cause = cause })
    end
    local channels = { link = "channels" }
    assert_wrong({
      wrong("beff", {}, "payload_errors", "= key + w * STRIDE;", "= key + w * STRIDE + (round == 3);"),
      wrong("beff", channels, "turns", "if (round > 0)", "if (round > 1)"),
      wrong("ptrans", {}, "max_error", "turn(values, line);", "turn(values, line & 3);"),
      wrong("ptrans", channels, "writes .* on channel 0", "if (block > 0)", "if (block > 1)"),
      -- HPL's own residual passes without a single trailing update.
      wrong("hpl", { n = 512 }, "factor_error", "values[j] - sum", "values[j]"),
    })
  end)
end)
