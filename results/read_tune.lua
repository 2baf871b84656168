-- Reads the journal of a tune's folder, and writes nothing there.
local Journal = require("results.journal")
local failure = require("support.failure")
local files = require("support.files")
local searches = require("results.searches")
local tables = require("support.tables")

--- For each field, its type or its own fields. A list has those of its items as its first.
local ROW = {
  benchmark = "string",
  backend = "string",
  metric = "string",
  mode = "string",
  unit = "string",
  basis = "string",
  value = "number",
  runs = "number",
  threads = "number",
  spread = { "number" },
  config = {},
}

local SHAPES = {
  session = {
    started = "string",
    machine = {
      host = "string",
      cpu = "string",
      cores = "number",
      packages = "number",
      numa_nodes = "number",
      cpus = { "number" },
      caches = {},
      layouts = { { name = "string", ranks = { { cpus = { "number" } } } } },
    },
  },
  results = { group = "string", position = "number", rows = { ROW } },
  note = { text = "string" },
  cluster = { roster = { nodes = "number", kinds = { { hosts = {}, machine = {} } } } },
}

---@param value any
---@param shape string|table
---@param name string
---@return string? name of the first field that is wrong
local function mistake(value, shape, name)
  if type(value) ~= (type(shape) == "table" and "table" or shape) then
    return name
  elseif type(shape) == "string" then
    return nil
  end
  for _, key in ipairs(shape[1] and tables.range(1, math.max(#value, 1)) or tables.keys(shape)) do
    local wrong = mistake(value[key], shape[1] or shape[key], shape[1] and name or key)
    if wrong then
      return wrong
    end
  end
  return nil
end

--- Finds a record that is valid JSON, but lacks what every record of its type has.
---@param journal Journal
local function check_records(journal)
  searches.of(journal) -- checks the trials
  for position, record in ipairs(journal.records) do
    local wrong = SHAPES[record.type] and mistake(record, SHAPES[record.type], "record")
    if wrong then
      local format = 'record %d of the journal is damaged: a %s record without a proper "%s"'
      failure.usage(format, position, record.type, wrong)
    end
  end
end

---@param folder string
---@param use? fun(journal: Journal) may read any field of any record, so its error means damage
---@return Journal
return function(folder, use)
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
  local is_sound, raised = pcall(check_records, journal)
  if not is_sound then
    failure.usage("%s: %s; delete its line, or name another folder", path, raised)
  elseif use then
    is_sound, raised = xpcall(use, failure.traced, journal)
  end
  if not is_sound then
    failure.usage("%s seems damaged, as a record lacks what is read of it; %s", path, raised)
  end
  return journal
end
