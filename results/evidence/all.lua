-- The one description of a tune's report, from which report.html and report.md are both written.
local tables = require("support.tables")
local shown_searches = require("results.evidence.shown_searches")

---@class Evidence
---@field document Document
---@field journal Journal
---@field searches ShownSearch[]

--- In the order of the page. Each is a file here, which makes blocks of the Evidence.
local SECTIONS = {
  "answer",
  "hpl",
  "advice",
  "placement",
  "nodes",
  "roofline",
  "designs",
  "search",
  "figures",
  "finalists",
  "trials",
  "provenance",
}

---@param document Document
---@param journal Journal that it follows from
---@return Block[]
return function(document, journal)
  local searches = shown_searches(journal, document.results)
  local evidence = { document = document, journal = journal, searches = searches }
  return tables.join(table.unpack(tables.map(SECTIONS, function(section)
    return require("results.evidence." .. section)(evidence)
  end)))
end
