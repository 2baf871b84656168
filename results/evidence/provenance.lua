-- What another person needs to repeat the tune.
local blocks = require("results.blocks")
local setup = require("results.setup")
local tables = require("support.tables")
local wording = require("results.wording")

--- A reader who misses one of these should learn that it was not overlooked.
local EXPECTED = { "Microcode", "Firmware", "Governor", "Turbo boost", "SMT", "Huge pages" }

---@param document Document
---@return Block
local function last_tune(document)
  local lines = tables.map(setup.facts(document), function(fact)
    return { fact.label, fact.text }
  end)
  local missing = tables.filter(EXPECTED, function(label)
    return not tables.index(tables.field(lines, 1), label)
  end)
  missing[#missing + 1] = not tables.field(document.results, "watts")[1] and "Energy" or nil
  lines[#lines + 1] = { "Not recorded", missing[1] and table.concat(missing, ", ") }
  return blocks.facts(lines)
end

---@param tune EarlierTune
---@param document Document
---@return Block[]
local function earlier_tune(tune, document)
  local lines = tables.map(setup.differences({ tune.session, document }), function(difference)
    return { difference.label, difference.texts[1] }
  end)
  local format = "These figures are from then: %s. The set-up was as above, but for this:"
  return tables.join({
    blocks.heading("The tune of " .. wording.time(tune.session.started), 3),
    blocks.paragraph(format:format(table.concat(tables.map(tune.rows, wording.heading), "; "))),
    blocks.facts(lines),
  }, blocks.list(tune.notes, "Its notes:"))
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local content = { last_tune(evidence.document) }
  for _, tune in ipairs(evidence.earlier) do
    content = tables.join(content, earlier_tune(tune, evidence.document))
  end
  return blocks.section("Provenance", content)
end
