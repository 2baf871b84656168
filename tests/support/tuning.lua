-- What the specs of tune, run and emit share.
local cli = require("tests.support.cli")
local files = require("support.files")
local host = require("host")
local json = require("support.json")
local tables = require("support.tables")

local tuning = {}

--- The words of a command line, then arguments that may hold spaces.
function tuning.words(line, ...)
  local words = {}
  for word in line:gmatch("%S+") do
    words[#words + 1] = word
  end
  return tables.join(words, { ... })
end

--- The journal's records that have these fields. Raises on a line that is not JSON.
function tuning.records(folder, fields)
  local records = {}
  for line in io.lines(folder .. "/journal.jsonl") do
    local record = assert(json.decode(line))
    for name, value in pairs(fields) do
      record = record and record[name] == value and record or nil
    end
    records[#records + 1] = record
  end
  return records
end

function tuning.results(folder)
  return json.decode(assert(files.read(folder .. "/results.json")))
end

function tuning.row(document, benchmark, metric)
  return tables.find(document.results, function(row)
    return row.benchmark == benchmark and row.metric == metric
  end)
end

--- In one template or module of a copy of the program, the first `old` becomes `new`.
function tuning.change(program, path, old, new)
  local file = files.dirname(files.dirname(program)) .. "/share/flopsmith/" .. path
  files.write(file, cli.replaced(assert(files.read(file)), old, new))
end

--- A new copy of the program, with one such change.
function tuning.program_changing(path, old, new)
  local program = cli.program_with({})
  tuning.change(program, path, old, new)
  local prefix = files.dirname(files.dirname(program))
  cli.succeed({ "cp", "-RT", files.dirname(host.lib_dir), prefix .. "/lib" })
  return program
end

--- Starts a tune in `folder`, and once the journal matches `pattern`, runs the shell line `action`,
--- in which $pid is the tune and "$@" its command. The outcome is the tune's.
function tuning.meanwhile(args, folder, pattern, action, env)
  local script = [[
    env --default-signal=INT "$@" & pid=$!
    until grep -qs "$PATTERN" "$FOLDER/journal.jsonl"; do kill -0 $pid || exit 99; sleep 0.05; done
    ]] .. action .. "; wait $pid"
  local argv = tables.join({ "sh", "-c", script, "sh", cli.program }, args, { "--out", folder })
  return cli.exec(argv, { env = tables.merge(env or {}, { FOLDER = folder, PATTERN = pattern }) })
end

return tuning
