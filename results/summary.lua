-- results.json, as it follows from a journal.
local Journal = require("results.journal")
local json = require("support.json")
local tables = require("support.tables")

local summary = {}

---@class Document
---@field format integer
---@field machine Machine
---@field results Row[]
---@field version string
---@field started string
---@field compilers string[]
---@field complete boolean whether the last tune came to its end
---@field trials table<string, table<string, integer>> counts by benchmark, then by status
---@field failures table[] the last few failed trials
---@field notes string[]

--- The built-in benchmarks, as they are tuned and reported.
summary.ORDER = { "fma", "gemm", "stream", "randomaccess", "fft", "ptrans", "beff", "hpl" }

local FAILURES_SHOWN = 10

--- The latest rows of each group, by benchmark, headline first. Those of a user's benchmark go once
--- a tune has seen that its files have changed.
---@param journal Journal
---@param fingerprint string
---@return Row[]
local function current_rows(journal, fingerprint)
  local latest, sources = {}, {}
  for _, session in ipairs(journal:select({ type = "session" })) do
    sources = tables.merge(sources, session.sources or {})
  end
  for _, record in ipairs(journal:select({ type = "results", fingerprint = fingerprint })) do
    if record.source == sources[record.rows[1].benchmark] then
      latest[record.group] = record
    end
  end
  local records = tables.map(tables.keys(latest), function(group)
    return latest[group]
  end)
  records = tables.ranked(records, function(record)
    local row = record.rows[1]
    local order = tables.index(summary.ORDER, row.benchmark) or #summary.ORDER + 1
    return -(1000 * order + (row.backend == "c" and 0 or 100) + record.position)
  end)
  return tables.join(table.unpack(tables.field(records, "rows")))
end

--- Only what was measured with the last tune's CPU, compilers and templates is included.
---@param journal Journal
---@return Document
function summary.document(journal)
  local session = journal:last({ type = "session" }) or {}
  local document = {
    format = Journal.FORMAT,
    machine = session.machine,
    version = session.version,
    started = session.started,
    compilers = session.compilers,
    results = current_rows(journal, session.fingerprint),
    complete = false,
    trials = json.object({}),
    failures = {},
    notes = {},
  }
  for index = tables.index(journal.records, session) or 1, #journal.records do
    local record = journal.records[index]
    document.notes[#document.notes + 1] = record.type == "note" and record.text or nil
    document.complete = document.complete or record.type == "end" and record.status == "finished"
  end
  for _, trial in ipairs(journal:select({ type = "trial", fingerprint = session.fingerprint })) do
    local counts = document.trials[trial.benchmark] or {}
    document.trials[trial.benchmark], counts[trial.status] = counts, (counts[trial.status] or 0) + 1
    if trial.status ~= "ok" then
      local cause = (trial.log or ""):match("[^\n]*error[^\n]*")
        or (trial.log or ""):match("[^\n]*")
      local failed = { benchmark = trial.benchmark, status = trial.status, config = trial.config }
      table.insert(document.failures, 1, tables.merge(failed, { cause = cause:sub(1, 200) }))
      document.failures[FAILURES_SHOWN + 1] = nil
    end
  end
  return document
end

return summary
