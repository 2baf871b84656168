-- The blocks of a tune's report, from which report.html and report.md are both written.
local blocks = require("results.blocks")
local figures = require("results.report.figures")
local history = require("results.report.history")
local machine = require("results.report.machine")
local overview = require("results.report.overview")
local roofline = require("results.report.roofline")
local search = require("results.report.search")
local tables = require("support.tables")

---@param advice Advice
---@return Prose
local function with_remedy(advice)
  return blocks.text("%s. *Remedy:* %s", advice.problem:gsub("^%l", string.upper), advice.remedy)
end

---@param document Document
---@param reporter Reporter
---@param journal Journal that the document follows from
---@return Block[]
return function(document, reporter, journal)
  -- Back ends that share their code also share a section.
  local of_backends = tables.flat(
    tables.distinct(tables.field(reporter.backends, "section")),
    function(section)
      return section(document, reporter)
    end
  )
  local results, earlier = document.results, history.earlier_tunes(journal)
  return tables.join(
    overview.top(document, reporter, earlier[1] ~= nil),
    reporter:gather("section", document),
    blocks.section("Advice", blocks.list(tables.map(document.machine.advice or {}, with_remedy))),
    blocks.section("Notes", blocks.list(document.notes)),
    machine.placement(document, reporter),
    document.cluster and machine.nodes(document.cluster, reporter) or {},
    roofline(results, reporter),
    of_backends,
    search(document, reporter, journal),
    figures.all(results, reporter),
    figures.energy(results, reporter),
    figures.finalists(results, reporter),
    history.trials(document, journal),
    figures.winners(results, reporter),
    history.provenance(document, reporter, earlier)
  )
end
