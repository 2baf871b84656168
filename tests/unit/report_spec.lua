local files = require("support.files")
local json = require("support.json")
local report = require("results.report")

describe("a report", function()
  local document
  before_each(function()
    document = json.decode(assert(files.read("tests/samples/format-1/results.json")))
  end)

  it("labels a predicted figure wherever it shows it", function()
    for _, row in ipairs(document.results) do
      row.value = row.basis == "predicted" and 7777.7 or row.value
    end
    for _, text in ipairs({ report.markdown(document), report.terminal(document, "out") }) do
      local _, shown = text:gsub("7777%.7", "")
      local _, labelled = text:gsub("7777%.7 GFLOP/s %(predicted", "")
      assert.is_true(shown > 0)
      assert.equal(shown, labelled)
    end
    assert.matches("`%-%-confirm` has run it, which will take about %d", report.markdown(document))
  end)

  it("says when a figure is provisional, when finalists tie, and when it is partial", function()
    local row = document.results[1]
    row.provisional, document.complete = true, false
    row.finalists[2] = json.decode(json.encode(row.finalists[1]))
    row.finalists[2].tied = true
    local text = report.markdown(document)
    assert.matches("| FMA peak | [%d.]+ GFLOP/s %(provisional", text)
    assert.matches("| tied with 1 |", text)
    assert.matches("the report is partial", text)
  end)

  it("doubts an efficiency of 100%, and says when figures may be an earlier tune's", function()
    local function shown(peak)
      for _, row in ipairs(document.results) do
        row.value = row.benchmark == "fma" and peak or 50
      end
      return report.terminal(document, "out")
    end
    assert.matches("HPL 50%% of the measured FMA peak\n", shown(100))
    assert.matches("HPL 100%% of the measured FMA peak; too good to be true", shown(50))
    assert.is_nil(shown(100):find("earlier tune"))
    document.complete = false
    assert.matches("earlier tune", shown(100))
  end)

  it("keeps markup in names as text", function()
    document.machine.host = "<b>*a*|[b](c)\n# `d`"
    assert.equal(
      [[# Flopsmith on \<b\>\*a\*\|\[b\](c) \# \`d\`]],
      report.markdown(document):match("[^\n]*")
    )
  end)
end)
