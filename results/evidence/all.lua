-- The one description of a tune's report, from which report.html and report.md are both written.
local earlier_tunes = require("results.evidence.earlier_tunes")
local shown_searches = require("results.evidence.shown_searches")
local tables = require("support.tables")

---@class Evidence
---@field document Document
---@field journal Journal
---@field searches ShownSearch[]
---@field earlier EarlierTune[]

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
  "winners",
  "provenance",
}

---@param document Document
---@param journal Journal that it follows from
---@return Block[]
return function(document, journal)
  local evidence = {
    document = document,
    journal = journal,
    searches = shown_searches(journal, document.results),
    earlier = earlier_tunes(journal),
  }
  return tables.join(table.unpack(tables.map(SECTIONS, function(section)
    return require("results.evidence." .. section)(evidence)
  end)))
end
