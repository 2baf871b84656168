local cli = require("tests.support.cli")
local files = require("support.files")
local journals = require("tests.support.journals")
local json = require("support.json")
local space_csv = require("results.space_csv")
local tables = require("support.tables")
local tuning = require("tests.support.tuning")

local SAMPLE = assert(files.read("tests/samples/format-1/journal.jsonl"))

local function folder_with(journal)
  local folder = cli.scratch()
  files.write(folder .. "/journal.jsonl", journal)
  return folder
end

local function report(folder, options, ...)
  return cli.run(tuning.words("report " .. options, ...), { cwd = folder })
end

local function trial(config, fields)
  local record = { type = "trial", benchmark = "own", metric = "m", mode = "single", setup = "s" }
  record.phase, record.status, record.seconds = "search", "ok", 9
  return json.encode(tables.merge(record, { config = config }, fields)) .. "\n"
end

local OWN = table.concat({
  trial({ flag = "=1+1", time = 1 }, { value = 10 }),
  trial({ flag = '-O2, "x"', time = 2 }, { value = 50 }),
  trial({ flag = "=1+1", time = 1 }, { value = 40, phase = "race" }),
  trial({ flag = "=1+1", time = 1 }, { value = 20, phase = "race" }),
  trial({ flag = '-O2, "x"', time = 2 }, { status = "wrong", phase = "race" }),
  trial({ time = -3 }, { status = "memory" }),
})

describe("report", function()
  it("writes the results again, and keeps an edited file", function()
    local folder = folder_with(SAMPLE)
    files.write(folder .. "/report.md", "my notes")
    local outcome = report(folder, ".")
    local written = json.decode(assert(files.read("tests/samples/format-1/results.json")))
    assert.equal(0, outcome.code)
    assert.matches("FMA peak +53.8 GFLOP/s", outcome.stdout)
    assert.same(written.results, tuning.results(folder).results)
    assert.matches("53.8", (files.read(folder .. "/report.md")))
    assert.equal("my notes", files.read(folder .. "/report.md.kept"))
    assert.equal(files.read(folder .. "/results.json"), report(folder, ". --json").stdout)
  end)

  it("gives the same bytes in any place, locale and time zone, and each time", function()
    local records = journals.sample()
    journals.add_search(records, 200)
    journals.add_cluster(records, 30)
    local first, second = journals.folder(records), journals.folder(records, "an other")
    local elsewhere = { LC_ALL = "de_DE.UTF-8", LANG = "tr_TR.UTF-8", TZ = "NPT-5:45" }
    for _ = 1, 3 do
      assert.equal(0, cli.run({ "report", first }, { env = { LC_ALL = "C", TZ = "UTC" } }).code)
      assert.equal(0, cli.run({ "report", "." }, { cwd = second, env = elsewhere }).code)
      for _, name in ipairs({ "/report.html", "/report.md", "/results.json" }) do
        assert.equal(assert(files.read(first .. name)), files.read(second .. name))
      end
    end
  end)

  it("only reads the folder when --out names another", function()
    local folder, out = folder_with(SAMPLE), cli.scratch() .. "/new"
    assert.matches("FMA peak +53.8.*\nFiles +[^\n]*/new ", report(folder, ". --out", out).stdout)
    assert.same({ "journal.jsonl" }, files.list(folder))
    assert.same({ "report.html", "report.md" }, files.list(out))
    report(folder, ".")
    assert.equal(files.read(folder .. "/report.html"), files.read(out .. "/report.html"))
  end)

  it("refuses a bad journal, and leaves its folder untouched", function()
    for cause, journal in pairs({
      ["line 15 is damaged"] = SAMPLE .. "{oops\n",
      ["line 15 is damaged .*value must be a number"] = SAMPLE .. trial({}, { value = "fast" }),
      ["line 15 is damaged .*rows must be a list"] = SAMPLE
        .. '{"type":"results","fingerprint":"f","group":"g","position":1,"rows":[]}\n',
      ["has format 9"] = '{"format":9,"type":"header"}\n',
      ["holds no tune"] = "",
    }) do
      for _, options in ipairs({ ".", ". --format csv" }) do
        local folder = folder_with(journal)
        local outcome = report(folder, options)
        assert.same({ 2, "" }, { outcome.code, outcome.stdout })
        assert.matches(cause, outcome.stderr)
        assert.same({ "journal.jsonl" }, files.list(folder))
        assert.equal(journal, files.read(folder .. "/journal.jsonl"))
      end
    end
    local lacking = folder_with((SAMPLE:gsub('"memory_bytes"', '"memory_bytez"')))
    assert.matches("line 13 is damaged .*memory_bytes must be", report(lacking, ".").stderr)
    assert.same({ "journal.jsonl" }, files.list(lacking))
    local empty = cli.scratch()
    assert.matches("has no journal.jsonl", report(empty, ".").stderr)
    assert.same({ 2, {} }, { report(empty, "absent").code, files.list(empty) })
  end)

  it("refuses options that make no sense", function()
    local folder = folder_with(SAMPLE)
    for _, options in ipairs({ "--format xml", "--search 1", "--format csv --json" }) do
      assert.equal(2, report(folder, ". " .. options).code)
    end
    assert.matches("%-%-search 2 +gemm", report(folder, ". --format csv --search fft").stderr)
  end)
end)

describe("the CSV export", function()
  it("is of the headline search, names the others, and changes nothing", function()
    local journal = SAMPLE .. OWN .. '{"torn'
    local folder = folder_with(journal)
    local outcome = report(folder, ". --format csv")
    local time = outcome.stdout:match("^chains,depth,isa,n,type,unroll,width,time\n.*,(.*)\n$")
    assert.near(2000 / (28.8541189 + 53.7805832), tonumber(time), 1e-9)
    assert.matches("time is in ms/GFLOP.*%-%-search 2 +gemm c double node", outcome.stderr)
    assert.same({ "journal.jsonl" }, files.list(folder))
    assert.equal(journal, files.read(folder .. "/journal.jsonl"))
  end)

  it("has a row for each configuration, whose text survives the way into replay", function()
    local folder = folder_with(SAMPLE .. OWN)
    local text = report(folder, ". --format csv --search own").stdout
    assert.equal('flag,time_,time\n\'=1+1,1,50.0\n"\'-O2, ""x""",2,\n,-3,\n', text)
    files.write(folder .. "/space.csv", text)
    assert.same(
      { { flag = "=1+1", time_ = 1 }, { flag = '-O2, "x"', time_ = 2 }, { time_ = -3 } },
      space_csv.read(folder .. "/space.csv").configs
    )
    assert.equal(1, cli.json({ "replay", folder .. "/space.csv" }).score)
  end)

  it("gives a time as it was measured, and never mixes two set-ups", function()
    local timed = { value = 0.25, better = "lower", unit = "s", setup = "edited" }
    local folder = folder_with(SAMPLE .. OWN .. SAMPLE:match("\n(.-\n)") .. trial({ x = 1 }, timed))
    local outcome = report(folder, ". --format csv --search own")
    assert.equal("x,time\n1,0.25\n", outcome.stdout)
    assert.matches("time is in s\n", outcome.stderr)
  end)

  it("holds predictions only on request, and labels them", function()
    local folder = folder_with(SAMPLE)
    assert.matches("solve mpi", report(folder, ". --format csv --search hpl").stderr)
    local outcome = report(folder, ". --format csv --search 5")
    assert.matches(",basis,time\n.*,predicted,25%.01", outcome.stdout)
    assert.matches("predicted, not measured", outcome.stderr)
  end)
end)

describe("the T4 export", function()
  local folder = folder_with(SAMPLE .. OWN)
  local function exported(search)
    return report(folder, ". --format t4 --search", search).stdout
  end

  it("gives each configuration's times, or why it has none", function()
    local results = json.decode(exported("own")).results
    assert.same({ "correct", "correctness", "runtime" }, tables.field(results, "invalidity"))
    assert.same({ 1, 0, 0 }, tables.field(results, "correctness"))
    assert.same({ { runtimes = { 100, 25, 50 } }, {}, {} }, tables.field(results, "times"))
    assert.same({ 50, 20 }, tables.field(results[1].measurements, "value"))
    assert.same({ flag = "=1+1", time = 1 }, results[1].configuration)
  end)

  it("passes no prediction off as a run time", function()
    local result = json.decode(exported("predicted")).results[1]
    assert.same({ {}, 0 }, { result.times, result.correctness })
    assert.same({ "predicted_time", "predicted_rate" }, tables.field(result.measurements, "name"))
  end)

  it("is valid by the schema #heavy", function()
    local schema = cli.shared("t4/results-schema.json")
    local python = tables.filter({ "python3", "/usr/bin/python3" }, function(name)
      return files.which(name) and cli.exec({ name, "-c", "import jsonschema" }).code == 0
    end)[1]
    if not (schema and python) then
      return pending(python and "needs ../shared/data/t4" or "needs python3-jsonschema")
    end
    local argv = { python, "-m", "jsonschema", schema }
    for number = 1, 6 do
      local path = ("%s/%d.json"):format(cli.scratch(), number)
      files.write(path, exported(tostring(number)))
      argv = tables.join(argv, { "-i", path })
    end
    local outcome = cli.exec(argv)
    assert.equal(0, outcome.code, outcome.stderr)
    files.write(argv[#argv], (exported("own"):gsub('"runtime"', '"memory"')))
    assert.equal(1, cli.exec(argv).code)
  end)
end)
