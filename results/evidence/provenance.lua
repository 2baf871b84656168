-- What another person needs to repeat the tune, and to check its winners.
local blocks = require("results.blocks")
local setup = require("results.setup")
local tables = require("support.tables")
local wording = require("results.wording")

---@param row Row
---@return {[1]: string, [2]: Prose}[]
local function winner(row)
  local kernel = row.kernel or {}
  local details = {
    { "  source", kernel.file },
    { "  SHA-256", kernel.sha256 },
    { "  compiler", kernel.compiler },
    { "  flags", kernel.flags and table.concat(kernel.flags, " ") },
    { "  built with", kernel.command or row.build },
    { "  binary's SHA-256", row.binary_sha256 },
    { "  run as", row.command },
  }
  local lines = tables.map(details, function(detail)
    return detail[2] and { detail[1], blocks.text("`%s`", detail[2]) }
  end)
  return lines[1] and tables.join({ { wording.title(row), wording.threads(row) } }, lines) or {}
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local facts = tables.map(setup.facts(evidence.document), function(fact)
    return { fact.label, fact.text }
  end)
  local winners = tables.join(table.unpack(tables.map(evidence.document.results, winner)))
  return tables.join(
    blocks.section("Provenance", { blocks.facts(facts) }),
    blocks.section("Winners", { winners[1] and blocks.facts(winners) }, 3)
  )
end
