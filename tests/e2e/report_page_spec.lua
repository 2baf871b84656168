local browser = require("tests.support.browser")
local cli = require("tests.support.cli")
local detect = require("search.machine.detect")
local files = require("support.files")
local journals = require("tests.support.journals")
local tables = require("support.tables")

local MARKUP = [["><img src=x onerror=a()><script>b()</script></style>|*c*`]] .. ("W"):rep(120)

local function reported(records)
  local folder = journals.folder(records)
  local outcome = cli.run({ "report", folder })
  assert(outcome.code == 0, outcome.stderr)
  return files.read(folder .. "/report.html"), folder
end

--- 192 cores on each of 2000 nodes, and a long search.
local function large()
  local records = journals.sample()
  records.session.machine = detect({ synthetic = "package:2 numa:4 l3:3(size=32MB) core:8 pu:1" })
  records.session.machine.isa = "avx512"
  journals.add_search(records, 500)
  journals.add_cluster(records, 2000)
  journals.add_row(records, { benchmark = "stream", metric = "triad", unit = "GB/s", value = 30 })
  return records
end

--- Markup in every text that a user, a site or a compiler chooses.
local function hostile()
  local records = journals.sample()
  local machine = records.session.machine
  machine.host, machine.cpu, records.session.compilers = MARKUP, MARKUP, { MARKUP }
  machine.advice = { { problem = MARKUP, remedy = MARKUP } }
  records.rows["hpl search"].binary, records.rows["hpl emitted"].binary = MARKUP, MARKUP
  local own = { benchmark = "own", metric = MARKUP, mode = "single", unit = MARKUP:sub(1, 30) }
  for number = 1, 6 do
    local config = { [MARKUP] = MARKUP .. number % 3, size = number % 2 }
    journals.add_trial(records, config, tables.merge(own, { value = number }))
  end
  journals.add_trial(records, { flag = MARKUP }, { status = "compile", log = "error: " .. MARKUP })
  local config = { [MARKUP] = MARKUP }
  local finalist = { config = config, value = 6, spread = { 5, 7 }, runs = 3, basis = "measured" }
  local kernel = { file = MARKUP, sha256 = "0", config = config, command = MARKUP }
  local fields = { value = 6, config = config, finalists = { finalist }, kernel = kernel }
  journals.add_row(records, tables.merge(own, fields))
  local roster = journals.add_cluster(records, 4)
  roster.name, roster.figures[1].host, roster.left_out[1].cause = MARKUP, MARKUP, MARKUP
  records[#records + 1] = { type = "note", text = MARKUP }
  return records
end

describe("report.html in Chromium #heavy", function()
  if not browser.program then
    return pending("needs chromium")
  end
  local pages
  lazy_setup(function()
    local plain, first = reported(journals.sample())
    local big, second = reported(large())
    local marked_up, third = reported(hostile())
    local out = cli.scratch()
    assert.equal(0, cli.run({ "report", first, second, third, "--out", out }).code)
    local compared = files.read(out .. "/comparison.html")
    local list = {}
    for _, width in ipairs({ 390, 1100 }) do
      for _, html in ipairs({ plain, big, marked_up, compared }) do
        list[#list + 1] = { html, width }
      end
    end
    pages = browser.open(list)
    assert.equal(#list, #pages)
  end)

  it("asks for nothing else", function()
    for _, page in ipairs(pages) do
      assert.same({ {}, {} }, { page.requests, page.addresses })
    end
  end)

  it("needs no sideways scrolling, and cuts no label off", function()
    for index, page in ipairs(pages) do
      assert.same({ index, 0, {} }, { index, page.overflow, page.cut_labels })
    end
  end)

  it("shows markup as text", function()
    for _, page in ipairs({ pages[3], pages[4] }) do
      assert.matches(MARKUP, page.text, 1, true)
      assert.is_nil(tables.index(page.tags, "img") or tables.index(page.tags, "script"))
      assert.is_nil(tables.index(page.attributes, "onerror"))
    end
  end)

  it("gives a prediction another outline than a measurement", function()
    assert.same({ "solid", "dashed", "solid" }, tables.first(pages[1].cards, 3))
  end)

  it("keeps each of 192 cores legible on a phone", function()
    assert.equal(192, #pages[2].core_widths)
    assert.is_true(math.min(table.unpack(pages[2].core_widths)) >= 24)
  end)
end)
