-- The tunes before a folder's last one whose figures its report still shows.
local summary = require("results.summary")
local tables = require("support.tables")

---@class EarlierTune
---@field session table its record, which has the set-up under the keys of a Document
---@field rows Row[] the first of each group that is still shown
---@field notes string[]

---@param journal Journal
---@return EarlierTune[] the oldest first
return function(journal)
  local last, is_shown = assert(journal:last({ type = "session" })), {}
  for _, record in ipairs(summary.records(journal, last.fingerprint)) do
    is_shown[record] = true
  end
  local tunes = {}
  for _, record in ipairs(journal.records) do
    if record == last then
      break
    elseif record.type == "session" then
      tunes[#tunes + 1] = { session = record, rows = {}, notes = {} }
    elseif tunes[1] and record.type == "note" then
      table.insert(tunes[#tunes].notes, record.text)
    elseif tunes[1] and is_shown[record] then
      table.insert(tunes[#tunes].rows, record.rows[1])
    end
  end
  return tables.filter(tunes, function(tune)
    return tune.rows[1]
  end)
end
