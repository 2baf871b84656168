-- Results as the commands show and write them.
local outputs = require("results.outputs")
local summary = require("results.summary")
local terminal = require("results.terminal_summary")

local reporting = {}

--- results.json, as it follows from a journal.
---@param journal Journal
---@return Document
function reporting.document(journal)
  return summary.document(journal)
end

--- Writes results.json, the reports, and whatever else follows from a folder's journal.
---@param folder Folder
---@return Document
---@return string json
function reporting.write(folder)
  local document = reporting.document(folder.journal)
  local texts = outputs.of(document, folder.journal)
  outputs.write(folder, texts)
  return document, texts["results.json"]
end

--- How long that takes.
---@param journal Journal
---@return number
function reporting.seconds(journal)
  return outputs.seconds(journal)
end

--- A tune's summary, for the terminal.
---@param document Document
---@param folder string
---@return string
function reporting.summary(document, folder)
  return terminal.summary(document, folder)
end

--- Every row with its configuration, for the terminal.
---@param document Document
---@return string
function reporting.rows(document)
  return terminal.rows(document)
end

return reporting
