local cli = require("tests.support.cli")
local files = require("support.files")
local samples = require("tests.support.synthesis_samples")
local synthesis_report = require("search.backends.fpga.vendor_reports.reader")

local FIGURES = { logic = 4100, registers = 8200, ram_blocks = 70, dsp = 16, fmax_mhz = 287.5 }

local function case(name)
  return assert(files.read("tests/cases/synthesis/" .. name))
end

local function figures(text)
  local report = assert(synthesis_report.parse(text))
  return { report.stage, report.logic, report.registers, report.ram_blocks, report.dsp }
end

local function cause_of(text)
  local report, cause = synthesis_report.parse(text)
  assert.is_nil(report)
  return cause
end

--- Spoils the first place that holds the figure, in several ways.
local function assert_refuses_spoilt(text, figure)
  local first, last = assert(text:find(figure, 1, true))
  local line = select(2, text:sub(1, first):gsub("\n", "")) + 1
  for _, cell in ipairs({ (" "):rep(#figure), "N/A", "1O" .. figure, "-" .. figure }) do
    local spoilt = text:sub(1, first - 1) .. cell .. text:sub(last + 1)
    assert.matches(("in line %d "):format(line), cause_of(spoilt))
    assert.matches(("in line %d "):format(line), cause_of((spoilt:gsub("\n", "\r\n"))))
  end
end

describe("a synthesis report", function()
  it("of an FPGA with one die has no SLRs", function()
    local text = case("one-die-slr_util_routed.rpt")
    assert.same({ "final", 46080, 69120, 78, 864 }, figures(text))
    assert.matches("cut short", cause_of(text:sub(1, text:find("| DSPs"))))
  end)

  it("that is Vitis HLS's summary gives the top module's figures", function()
    local text = case("summary-csynth.rpt")
    assert.same({ "estimate", 25000, 40000, 60, 160 }, figures(text))
    assert.matches("not the top one", cause_of((text:gsub("|%+ made_up ", "| + inner  "))))
  end)

  for form, spoilt in pairs({
    system_estimate = { "287.5", "777.5", "8200", "4100", "70", "16" },
    quartus_report = { "287.5", "8200", "4100", "70", "16" },
    kernel_util = { "8200", "4100", "70", "1600" },
    xclbin_info = { "287.5" },
  }) do
    it("in the form " .. form .. " is refused by the line of a blank or unreadable cell", function()
      for _, figure in ipairs(spoilt) do
        assert_refuses_spoilt(samples[form](FIGURES), figure)
      end
    end)
  end

  it("of Vivado or HLS is refused by the line of such a cell", function()
    assert_refuses_spoilt(case("one-die-slr_util_routed.rpt"), "69120")
    assert_refuses_spoilt(case("summary-csynth.rpt"), "25000")
    assert.matches(
      "line 17 .*cells",
      cause_of((case("summary-csynth.rpt"):gsub(" 60 %(1%%%)|", "")))
    )
  end)

  it("counts each compute unit once, across empty rows", function()
    local text = samples.system_estimate(FIGURES)
    local two = text:gsub("k_1( +k +k [^\n]*\n)", "%0\nk_2%1")
    assert.same({ "estimate", 8200, 16400, 140, 32 }, figures(two))
    assert.matches("line 19 .*second row", cause_of((text:gsub("[^\n]*8200[^\n]*\n", "%0%0"))))
  end)

  it("never gives an inner module's figures for its kernel's", function()
    local text = samples.system_estimate(FIGURES)
    assert.matches("line 11 k_1 .*Timing", cause_of((text:gsub("[^\n]*287.5\n", ""))))
    assert.matches("line 17 k_1 .*Area", cause_of((text:gsub("[^\n]*8200[^\n]*\n", ""))))
    assert.equal(287.5, synthesis_report.parse((text:gsub("777.5", "inf"))).fmax_mhz)
  end)
end)

describe("a vendor's real report", function()
  local data = cli.shared("fpga/reports")
  if not data then
    pending("needs ../shared/data/fpga/reports")
    return
  end

  for name, spoilt in pairs({
    ["xilinx/gemm-u280/system_estimate.xtxt"] = { "273.972595", "258781", "504" },
    ["xilinx/gemm-u280/slr_util_routed.rpt"] = { "205670", "335205" },
    ["xilinx/gemm-u280/kernel_util_routed.rpt"] = { "453913", "151040" },
    ["xilinx/stream-u280/calc_0_csynth.rpt"] = { "2.433", "13130" },
    ["intel/gemm-520n/quartus.json"] = { "272.50" },
    ["intel/linpack-520n/aoc_log.txt"] = { "95%" },
  }) do
    it(name .. " is refused by the line of a blank or unreadable cell", function()
      for _, figure in ipairs(spoilt) do
        assert_refuses_spoilt(assert(files.read(data .. "/" .. name)), figure)
      end
    end)
  end
end)
