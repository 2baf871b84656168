local cli = require("tests.support.cli")
local files = require("support.files")
local inspect = require("search.backends.fpga.inspect")
local json = require("support.json")
local samples = require("tests.support.synthesis_samples")
local synthesis_report = require("search.backends.fpga.vendor_reports.reader")
local tables = require("support.tables")

local FIGURES = { logic = 4100, registers = 8200, ram_blocks = 70.5, dsp = 16, fmax_mhz = 287.5 }

local function sample(form, changes)
  return samples[form](tables.merge(FIGURES, changes or {}))
end

local function document_of(text)
  return inspect.explain(text, {}).document
end

local function warnings_of(text)
  return table.concat(document_of(text).warnings, "\n")
end

local function cause_of(text)
  local report, cause = synthesis_report.parse(text)
  assert.is_nil(report)
  return cause
end

describe("a synthesis report", function()
  it("has null for a figure that it lacks, and 0 for one that is 0", function()
    local text = sample("quartus_report", { dsp = 0, logic = "1,204,100" })
    local document = document_of((text:gsub("RAM blocks[^\n]*\n", "")))
    assert.same({ 0, 1204100 }, { document.dsp, document.logic })
    assert.equal(json.null, document.ram_blocks)
  end)

  it("of aoc 19.4 is read, though it is not JSON, and its timing limit is not the clock", function()
    local document = document_of(sample("old_quartus_json"))
    assert.same({ "kernels", 4100, 16 }, { document.scope, document.logic, document.dsp })
    assert.equal(287.5, document.timing_limit_mhz)
    assert.equal(json.null, document.fmax_mhz)
  end)

  it("is believed of 0 DSPs only from a v++ that counts them", function()
    assert.equal(0, document_of(sample("system_estimate", { dsp = 0, version = 2019.2 })).dsp)
    assert.equal(json.null, document_of(sample("system_estimate", { dsp = 0 })).dsp)
    assert.matches("prints 0 DSPs", warnings_of(sample("system_estimate", { dsp = 0 })))
  end)

  it("is final only once routed", function()
    local placed = sample("kernel_util", { state = "Fully Placed" })
    assert.equal("final", document_of(sample("kernel_util")).stage)
    assert.equal("estimate", document_of(placed).stage)
    assert.matches("prefer the report that ends in _routed", warnings_of(placed))
  end)

  it("warns of an estimate beyond the device, and not of a plain final report", function()
    assert.matches("more than the device", warnings_of(sample("summary", { ram_blocks = 12000 })))
    assert.not_matches("more than the device", warnings_of(sample("summary")))
    assert.equal("", warnings_of(sample("quartus_report")))
  end)

  it("is refused with the cause when it is cut short or has no figures", function()
    assert.matches("'Actual clock freq' is missing", cause_of(sample("quartus_report"):sub(1, 90)))
    assert.matches("the JSON ends too early", cause_of(sample("summary"):sub(1, -9)))
    assert.matches("no table of resources", cause_of("Compiler Command: aoc k.cl\n"))
    assert.matches("before Quartus has run", cause_of('{"quartusFitClockSummary": {"nodes": 1}}'))
    assert.is_nil(cause_of("Dear all,\n\nthe DSP blocks: none.\n"))
  end)
end)

describe("the vendors' real reports", function()
  local data = cli.shared("fpga/reports")
  if not data then
    pending("needs ../shared/data/fpga/reports")
    return
  end

  local function check(expected, text)
    local document = document_of(text)
    for key, value in pairs(expected) do
      assert.same(value, document[key == "kind" and "dialect" or key], key)
    end
  end

  for name, expected in pairs(json.decode(files.read(data .. "/expected.json"))) do
    local text = assert(files.read(data .. "/" .. name))

    it("give the figures of " .. name .. ", also with a BOM, CRLF and tabs", function()
      check(expected, text)
      check(expected, "\u{FEFF}" .. text:gsub("\n", " \r\n"):gsub("  +", "\t"))
      check(expected, (text:gsub("%s+$", "")))
    end)

    it("never give other figures from a part of " .. name, function()
      local refused = 0
      for length = 1, #text, #text // 60 + 1 do
        if synthesis_report.parse(text:sub(1, length)) then
          check(expected, text:sub(1, length))
        else
          refused = refused + 1
        end
      end
      assert.is_true(refused > (expected.percent and 0 or 20))
    end)
  end
end)
