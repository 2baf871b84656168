-- Tunes of a user's binary, for the specs.
local cli = require("tests.support.cli")
local files = require("support.files")
local json = require("support.json")
local tables = require("support.tables")
local text = require("support.text")

local external = {}

function external.script(body)
  return cli.script(body, "it's my=xhpl")
end

--- See stand_in_hpl.lua for the behaviour.
function external.stand_in(behaviour)
  local program = text.shell_quote(files.absolute("tests/support/stand_in_hpl.lua"))
  return external.script(("exec lua5.4 %s %s"):format(program, text.shell_quote(behaviour)))
end

--- Words of the command line that pin each "name=values" of a string.
function external.pins(settings)
  local words = {}
  for setting in settings:gmatch("%S+") do
    words = tables.join(words, { "--set", setting })
  end
  return words
end

local function read_folder(result)
  for line in (files.read(result.folder .. "/journal.jsonl") or ""):gmatch("[^\n]+") do
    local record = json.decode(line)
    if record.type == "trial" and record.benchmark == "hpl" then
      table.insert(result.trials, record)
    end
  end
  local document = json.decode(files.read(result.folder .. "/results.json") or "{}")
  for _, row in ipairs(document.results or {}) do
    result.rows[row.benchmark == "hpl" and row.metric or row.benchmark] = row
  end
  return result
end

--- The outcome, with the folder, the HPL trials of its journal and its rows by metric.
function external.tune(binary, args, options)
  options = options or {}
  local folder = options.folder or cli.scratch() .. "/the tuner's folder"
  local command = { "tune", "hpl", "--hpl", binary, "--out", folder, "--memory", "24M" }
  local outcome = cli.run(tables.join(command, args), options)
  return read_folder(tables.merge(outcome, { folder = folder, trials = {}, rows = {} }))
end

return external
