-- Whatever is wrong in a journal, a command reads it or names the line.
local Journal = require("results.journal")
local Random = require("support.random")
local cli = require("tests.support.cli")
local damage = require("tests.support.damage")
local files = require("support.files")
local json = require("support.json")
local tables = require("support.tables")

local TRIES = 70 -- for each journal

describe("a stored journal", function()
  local folder = cli.scratch()

  it("opens, also with keys and records of a later version", function()
    for _, lines in ipairs(damage.samples()) do
      assert.is_nil(damage.read(folder, lines))
      local later = tables.map(lines, function(line)
        return damage.line(line, { "later" }, '{"a":[null]}')
      end)
      table.insert(later, '{"type":"later","rows":7,"value":"high"}')
      assert.is_nil(damage.read(folder, later))
    end
  end)

  it("is read, or refused by its line, with any one field damaged", function()
    local random, refusals = Random.new(14), 0
    for _, lines in ipairs(damage.samples()) do
      for _ = 1, TRIES do
        local number, copy = 1 + random:integer(#lines - 1), tables.join(lines)
        local place = random:pick(damage.places((json.decode(lines[number]))))
        local value = random:pick(damage.VALUES)
        copy[number] = damage.line(lines[number], place, value)
        local message = damage.read(folder, copy)
        if message and place[1] ~= "type" then
          local case = ("%s: %s = %s"):format(lines.name, table.concat(place, "."), value)
          assert.matches(("journal.jsonl line %d is damaged"):format(number), message, case)
          refusals = refusals + 1
        end
      end
    end
    assert.is_true(refusals > TRIES)
  end)

  it("is read without any one line, as a refusal advises", function()
    for _, lines in ipairs(damage.samples()) do
      for number = 2, #lines do
        local copy = tables.join(lines, { lines[2] })
        table.remove(copy, number)
        assert.is_nil(damage.read(folder, copy), lines.name .. " " .. number)
      end
    end
  end)

  it("says what a field must be", function()
    local lines = cli.lines(files.read("tests/samples/format-1/journal.jsonl"))
    for _, case in ipairs({
      { 3, { "value" }, "1e308", "trial record, value must be a number from 1e-100 to 1e+100" },
      { 3, { "seconds" }, '"1"', "seconds must be a number" },
      { 13, { "rows", 2, "config", "nb" }, "", "rows[2].config.nb must be a whole number" },
      { 13, { "rows", 1, "config", "layout" }, '"a b"', "config.layout must be one word" },
      { 5, { "rows", 1, "kernel", "file" }, '"../x"', "file must be a path within the folder" },
    }) do
      local copy = tables.join(lines)
      copy[case[1]] = damage.line(lines[case[1]], case[2], case[3])
      assert.matches(case[4], damage.read(folder, copy), 1, true)
    end
  end)

  it("is refused by every command, which leaves it as it is", function()
    local lines = cli.lines(files.read("tests/samples/format-1/journal.jsonl"))
    lines[3] = damage.line(lines[3], { "config" }, "7")
    local text = table.concat(lines, "\n") .. "\n"
    local tuned = cli.tree({ ["journal.jsonl"] = text })
    for _, words in ipairs({
      { "tune", "fma", "--out", tuned },
      { "tune", "fma", "--from", tuned, "--out", cli.scratch() },
      { "screen", "--from", tuned, "--out", cli.scratch() },
      { "report", tuned },
      { "report", tuned, tuned, "--out", cli.scratch() },
      { "report", tuned, "--format", "csv" },
      { "reproduce", tuned },
    }) do
      local outcome = cli.run(words)
      assert.same({ 2, text }, { outcome.code, files.read(tuned .. "/journal.jsonl") })
      assert.matches("line 3 is damaged (in this trial record, config", outcome.stderr, 1, true)
    end
  end)
end)

describe("a file with a limit of size", function()
  it("is refused by its size, without being read", function()
    local tuned = cli.scratch()
    cli.succeed({ "truncate", "-s", "1100M", tuned .. "/journal.jsonl" })
    local outcome = cli.run({ "report", tuned }, { prefix = { "prlimit", "--as=300000000" } })
    assert.equal(2, outcome.code)
    assert.matches("journal.jsonl: it is larger than 1073741824 bytes", outcome.stderr)
  end)

  it("takes only the memory of its own size", function()
    local words = { "report", "tests/samples/format-1", "--out", cli.scratch() }
    assert.equal(0, cli.run(words, { prefix = { "prlimit", "--as=300000000" } }).code)
  end)

  it("is read up to that limit where it tells no size", function()
    assert.matches("larger than 200000 bytes", select(2, files.read("/dev/zero", 200000)))
    assert.equal(files.read("/proc/version"), files.read("/proc/version", 1000))
  end)

  it("is no journal if it is a pipe", function()
    local path = cli.scratch() .. "/journal.jsonl"
    cli.succeed({ "mkfifo", path })
    assert.matches("is not a journal", select(2, pcall(Journal.open, path)).message)
  end)
end)
