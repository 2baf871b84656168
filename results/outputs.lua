-- The files that follow from the journal alone, which `tune` and `report` both write.
local evidence = require("results.evidence.all")
local hpcc_files = require("results.hpcc_files")
local json = require("support.json")
local pages = require("results.pages")
local tables = require("support.tables")

local outputs = {}

-- Of writing them all: a fixed part, and one that grows with the journal.
local SECONDS, SECONDS_A_RECORD = 0.2, 3e-5

--- The time that a tune keeps free at its end.
---@param journal Journal
---@return number
function outputs.seconds(journal)
  return SECONDS + SECONDS_A_RECORD * #journal.records
end

--- report.html and report.md, by file name.
---@param document Document
---@param journal Journal
---@return table<string, string>
function outputs.reports(document, journal)
  return pages.of("report", evidence(document, journal))
end

--- Texts by file name.
---@param document Document
---@param journal Journal
---@return table<string, string>
function outputs.of(document, journal)
  return tables.merge(
    hpcc_files.of(document.results, document.machine.cores),
    outputs.reports(document, journal),
    { ["results.json"] = json.encode(document, { indent = true }) .. "\n" }
  )
end

---@param folder Folder
---@param texts table<string, string>
function outputs.write(folder, texts)
  for _, name in ipairs(tables.keys(texts)) do
    folder:write(name, texts[name])
  end
end

return outputs
