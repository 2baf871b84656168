-- Journals for the reports' tests: the stored sample, changed and added to.
local Random = require("support.random")
local cli = require("tests.support.cli")
local files = require("support.files")
local json = require("support.json")
local tables = require("support.tables")

local journals = {}

--- A new copy of the sample's records. Its `session`, and its `rows` by "benchmark metric", are
--- also there by those names.
function journals.sample()
  local records = { rows = {} }
  for line in io.lines("tests/samples/format-1/journal.jsonl") do
    local record = json.decode(line)
    records[#records + 1] = record
    records.session = record.type == "session" and record or records.session
    for _, row in ipairs(record.rows or {}) do
      local name = row.benchmark .. " " .. row.metric
      records.rows[name] = records.rows[name] or row
    end
  end
  return records
end

function journals.add_trial(records, config, fields)
  local trial = { type = "trial", benchmark = "own", metric = "own", mode = "single", setup = "s" }
  trial.fingerprint, trial.config = records.session.fingerprint, config
  trial.phase, trial.status, trial.seconds = "search", "ok", 1
  records[#records + 1] = tables.merge(trial, fields)
end

function journals.add_row(records, fields)
  local row = tables.merge({
    benchmark = "own",
    backend = "c",
    metric = "own",
    mode = "node",
    threads = 2,
    config = { n = 1000 },
    spread = { fields.value, fields.value },
    runs = 3,
    unit = "GFLOP/s",
    better = "higher",
    basis = "measured",
  }, fields)
  records[#records + 1] = {
    type = "results",
    fingerprint = records.session.fingerprint,
    group = table.concat({ row.benchmark, row.backend, row.metric, row.mode }, " "),
    position = 1,
    rows = { row },
  }
  return row
end

--- Trials of GEMM, with all of its parameters; one in twenty fails.
function journals.add_search(records, count)
  local random, model = Random.new(1), records.rows["gemm double"].config
  for number = 1, count do
    local config = tables.merge(model)
    for _, name in ipairs({ "mr", "nr", "mc", "kc", "nc", "unroll", "sweep", "pack_run" }) do
      config[name] = 2 + 2 * math.floor(20 * random:uniform())
    end
    local value = 30 + 40 * random:uniform() * (1 - math.abs(config.mr - config.nr) / 40)
    local details =
      { rates = { value, value }, validations = records.rows["gemm double"].validations }
    local log = ("k%d.c:1:2: error: out of registers\n"):format(number):rep(10)
    local outcome = number % 20 == 0 and { status = "compile", log = log }
      or { value = value, score = value, details = details }
    local subject = { benchmark = "gemm", metric = "double", mode = "node" }
    journals.add_trial(records, config, tables.merge(subject, outcome))
  end
end

--- Nodes that were screened. The second is slow, and left out.
function journals.add_cluster(records, count)
  local random, hosts, figures = Random.new(2), {}, {}
  for number = 1, count do
    local host, pace = ("node%04d"):format(number), number == 2 and 0.5 or 1 - random:uniform() / 20
    hosts[#hosts + 1] = number ~= 2 and host or nil
    figures[number] = {
      host = host,
      verdict = number == 2 and "outlier" or "pass",
      figures = { gemm = { mean = 80 * pace }, latency = { mean = 2 / pace } },
    }
  end
  local session = records.session
  local roster = { name = "big", nodes = count - 1, asked = count, figures = figures }
  roster.kinds = { { machine = session.machine, hosts = hosts, fingerprint = session.fingerprint } }
  roster.left_out = { { host = "node0002", cause = "its GEMM is slow" } }
  records[#records + 1] = { type = "cluster", roster = roster }
  return roster
end

--- A new folder with only this journal.
function journals.folder(records, name)
  local folder = cli.scratch() .. "/" .. (name or "tuned")
  files.make_directory(folder)
  local lines = tables.map(records, function(record)
    return json.encode(record) .. "\n"
  end)
  files.write(folder .. "/journal.jsonl", table.concat(lines))
  return folder
end

return journals
