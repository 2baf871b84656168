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

--- A new copy of the program, in one of whose templates the first `old` has become `new`. It has
--- the tests' pacing, with these changes.
function tuning.program_changing(template, old, new, pacing)
  assert(template:find("^templates/.*%.in$"), "only a template may be changed")
  local program = cli.copy_of_program()
  local prefix = files.dirname(files.dirname(program))
  local path = prefix .. "/share/flopsmith/" .. template
  files.write(path, cli.replaced(assert(files.read(path)), old, new))
  cli.succeed({ "cp", "-RT", files.dirname(host.lib_dir), prefix .. "/lib" })
  return cli.paced(pacing, program)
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
