-- What a tune's folder claims: each winner, with the rows that one run of it gives.
local summary = require("results.summary")
local tables = require("support.tables")

---@class Winner
---@field rows Row[]
---@field record table the journal's, which has them
---@field origin Provenance|{seed: integer?} of the tune that wrote that record
---@field kind RosterKind of node that it is for; the first, where it spans them all

---@param journal Journal
---@return table<Config, {record: table, origin: table}> by the very table that a row has
local function records_by_config(journal)
  local found, origin = {}, {}
  for _, record in ipairs(journal.records) do
    if record.type == "session" then
      origin = tables.merge({ seed = record.seed }, record.provenance or {})
    end
    for _, row in ipairs(record.type == "results" and record.rows or {}) do
      found[row.config] = { record = record, origin = origin }
    end
  end
  return found
end

--- HPL's rows share a record, but each is a run of its own.
---@param journal Journal
---@return Winner[] in the order of the report
---@return Document
---@return RosterKind[] kinds at least one, each with its results
return function(journal)
  local document, places = summary.document(journal), records_by_config(journal)
  local session = assert(journal:last({ type = "session" }))
  local kinds = tables.join(document.cluster and document.cluster.kinds or {})
  local first = { machine = document.machine, fingerprint = session.fingerprint }
  kinds[1] = tables.merge(kinds[1] or first, { results = document.results })
  local winners = {}
  for _, kind in ipairs(kinds) do
    for _, row in ipairs(kind.results) do
      local place, last = places[row.config], winners[#winners]
      if last and last.record == place.record and place.record.group ~= "hpl" then
        table.insert(last.rows, row)
      else
        table.insert(winners, tables.merge(place, { rows = { row }, kind = kind }))
      end
    end
  end
  return winners, document, kinds
end
