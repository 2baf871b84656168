-- flopsmith report: writes a tune's report again from its journal, or exports its trials.
local Folder = require("results.folder")
local Journal = require("results.journal")
local export = require("results.export")
local failure = require("support.failure")
local files = require("support.files")
local outputs = require("results.outputs")
local report = require("results.report")
local searches = require("results.searches")
local summary = require("results.summary")
local tables = require("support.tables")
local text = require("support.text")

local FORMATS = { "csv", "t4" }
local SEARCHES_SHOWN = 20

---@param message string
local function note(message)
  io.stderr:write("flopsmith: ", message, "\n")
end

---@param folder string
---@return Journal
local function read_journal(folder)
  local path, kind = folder .. "/journal.jsonl", files.kind(folder)
  if kind ~= "directory" then
    local problem = kind and "is not a folder" or "does not exist"
    failure.usage("%s %s; name the folder that a tune wrote", folder, problem)
  elseif files.kind(path) ~= "file" then
    failure.usage("%s has no journal.jsonl; name the folder that a tune wrote", folder)
  end
  local journal = Journal.read(path)
  if not journal:last({ type = "session" }) then
    failure.usage("%s holds no tune yet", path)
  end
  return journal
end

---@param search RecordedSearch
---@return string
local function describe(search)
  local count, started = #search.trials, search.session.started
  local line = ("%s, %d %s trial%s, from %s"):format(
    searches.name(search),
    count,
    search.basis,
    count == 1 and "" or "s",
    started
  )
  return (line:gsub("%c", " "))
end

---@param list RecordedSearch[]
---@return string
local function menu(list)
  local lines = tables.map(tables.first(list, SEARCHES_SHOWN), function(search)
    return ("\n  --search %-3d %s"):format(search.number, describe(search))
  end)
  local more = #list - #lines
  return table.concat(lines) .. (more > 0 and ("\n  and %d more"):format(more) or "")
end

---@param journal Journal
---@param format "csv"|"t4"
---@param wish? string
local function print_trials(journal, format, wish)
  local all = searches.headline_first(journal, searches.of(journal))
  local chosen = searches.matching(all, wish or "")[1]
  if #all == 0 then
    failure.work("the journal holds no trial to export")
  elseif not chosen then
    failure.usage('--search "%s" is none of the searches in this journal:%s', wish, menu(all))
  end
  local unit = export.time_unit(chosen):gsub("%c", " ")
  note(("search %d: %s; time is in %s"):format(chosen.number, describe(chosen), unit))
  if chosen.basis ~= "measured" then
    note("warning: these times are predicted, not measured")
  end
  if #all > 1 and not wish then
    table.remove(all, 1)
    note("the figures of other searches are not comparable; to export one, add" .. menu(all))
  end
  export[format](chosen, io.stdout)
end

--- Everything is made before the folder is opened, so that a refusal leaves it as it was.
---@param journal Journal
---@param path string
---@param as_json? boolean
local function rebuild(journal, path, as_json)
  searches.of(journal)
  local document = summary.document(journal)
  local texts = outputs.of(document)
  local folder = Folder.open(path, note)
  outputs.write(folder, texts)
  io.stdout:write(as_json and texts["results.json"] or report.terminal(document, folder.path))
end

---@type CliCommand
return {
  summary = "Write a tune's report again, or export its trials.",
  examples = [[
flopsmith report tuned/node1                           rewrite results.json and report.md
flopsmith report tuned/node1 --format csv >space.csv   the trials, as replay reads them
flopsmith report tuned/node1 --format t4 --search gemm another search than the headline]],
  configure = function(command)
    command:argument("folder", "The folder of a tune."):argname("DIR")
    command:option("--format", "Print the trials as csv or t4, and write nothing."):argname("NAME")
    command
      :option("--search", 'The search to export: its number, or words such as "gemm float".')
      :argname("WHICH")
  end,
  run = function(args)
    local format = args.format and args.format:lower()
    if format and not tables.index(FORMATS, format) then
      failure.usage("%s", text.unknown("format", args.format, FORMATS))
    elseif args.search and not format then
      failure.usage("--search chooses what --format exports; give both")
    elseif args.json and format == "csv" then
      failure.usage("--json and --format csv are two forms of output; give one of them")
    end
    local journal = read_journal(args.folder)
    if format then
      print_trials(journal, format, args.search)
    else
      rebuild(journal, args.folder, args.json)
    end
  end,
}
