local cli = require("tests.support.cli")
local files = require("support.files")
local json = require("support.json")
local strategies = require("search.strategies.all")
local tables = require("support.tables")
local words = require("tests.support.tuning").words

--- A bowl of 144 rows, whose best time is 1 and whose every seventh row failed.
local function bowl(row)
  local x, y = (row - 1) // 12, (row - 1) % 12
  return x, y, row % 7 ~= 0 and 1 + ((x - 8) ^ 2 + (y - 3) ^ 2) / 50 or nil
end

local function time_of(row)
  return (select(3, bowl(row)))
end

local function file_with(text)
  local path = cli.scratch() .. "/space.csv"
  files.write(path, text)
  return path
end

local function bowl_file(changed)
  local lines = tables.map(tables.range(1, 144), function(row)
    local x, y, time = bowl(row)
    return ("%d,%d,%s\n"):format(x, y, changed and changed(row) or time or "")
  end)
  return file_with("x,y,time\n" .. table.concat(lines))
end

local function replay(path, options)
  return cli.json(words("replay " .. options, path))
end

describe("replay", function()
  local path = bowl_file()

  it("takes no hint from the order of the rows, and warns of a column that is a result", function()
    local lines = tables.map(tables.range(30, 1, -1), function(x)
      return ("%d,%g,%d\n"):format(x % 6, x // 6, 31 - x)
    end)
    local sorted = file_with("a,b,time\n" .. table.concat(lines))
    assert.is_true(replay(sorted, "--strategy exhaustive --evaluations 1").score < 1)
    local leaky = file_with("a,b,time,rate\n" .. table.concat(lines):gsub("(%d+)\n", "%1,-%1\n"))
    assert.matches("warning: rate has", select(2, replay(leaky, "--evaluations 1")).stderr)
  end)

  for _, strategy in ipairs(strategies.names) do
    local options = "--evaluations 20 --strategy " .. strategy

    it("scores " .. strategy .. " by the distinct rows that it evaluated", function()
      local document, sum = replay(path, options .. " --repeats 3 --seed 5"), 0
      assert.same({ 5, 6, 7 }, tables.field(document.runs, "seed"))
      for _, run in ipairs(document.runs) do
        assert.same({ 20, 20 }, { #run.rows, #tables.distinct(run.rows) })
        local best = math.min(table.unpack(tables.map(run.rows, time_of)))
        assert.near(best, time_of(run.chosen), 1e-9)
        assert.near(1 / best, run.score, 1e-9)
        sum = sum + run.score
      end
      assert.near(sum / 3, document.score, 1e-9)
      assert.same(document.runs[2], replay(path, options .. " --seed 6").runs[1])
    end)

    it("tells " .. strategy .. " nothing of the rows that it did not evaluate", function()
      local rows = replay(path, options).runs[1].rows
      local other = bowl_file(function(row)
        return not tables.index(rows, row) and 0.5 / row
      end)
      assert.same(rows, replay(other, options).runs[1].rows)
    end)

    it("stops " .. strategy .. " at the end of a small space, and says so", function()
      local small = file_with("x,fixed,time\n1,a,3\n2,a,\nbig,a,2\n")
      local document, outcome = replay(small, "--strategy " .. strategy)
      assert.same({ 1, 3, true }, { document.score, #document.runs[1].rows, document.exhausted })
      assert.matches("stopped after all 3 rows", outcome.stderr)
    end)
  end

  it("scores the true time of the race's winner, and counts its repeats apart", function()
    local options = "--strategy random --evaluations 60 --repeats 10"
    local quiet, noisy = replay(path, options), replay(path, options .. " --noise 30%")
    assert.same(noisy, (replay(path, options .. " --noise 0.3")))
    for index, run in ipairs(noisy.runs) do
      assert.same(quiet.runs[index].rows, run.rows)
      assert.is_true(run.repeats > 0)
      assert.near(1 / time_of(run.chosen), run.score, 1e-9)
      assert.equal(quiet.runs[index].score, run.search_score)
    end
    assert.is_true(noisy.score < quiet.score)
  end)

  it("scores 0 when every evaluation failed", function()
    local late = file_with("x,time\n1,\n2,5\n")
    for _, noise in ipairs({ "", "--noise 5%" }) do
      local document = replay(late, "--strategy exhaustive --evaluations 1 " .. noise)
      assert.same({ 0, { 1 } }, { document.score, document.runs[1].rows })
      assert.equal(json.null, document.runs[1].chosen)
    end
  end)

  it("fails when every row did", function()
    local outcome = cli.run({ "replay", file_with("x,time\n1,\n2,\n") })
    assert.same({ 1, "" }, { outcome.code, outcome.stdout })
    assert.matches("every row of .* failed", outcome.stderr)
  end)

  it("names the best row and the score in words", function()
    local outcome = cli.run(words("replay --strategy exhaustive --evaluations 144", path))
    assert.matches("144 rows, of which 20 failed.*row 100, time 1: x=8 y=3.*1%.000", outcome.stdout)
  end)

  it("refuses bad options by name", function()
    for _, line in ipairs({ "noise 5", "noise x", "repeats 0", "evaluations 0", "strategy x" }) do
      local outcome = cli.run(words("replay --" .. line, path))
      assert.equal(2, outcome.code)
      assert.matches(line:match("%a+"), outcome.stderr)
    end
  end)
end)
