-- What holds the machine back, with the remedies, and what else the tune warned of.
local blocks = require("results.blocks")
local tables = require("support.tables")

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local document = evidence.document
  local items = tables.map(document.machine.advice or {}, function(advice)
    return blocks.text("%s. *Remedy:* %s", advice.problem:gsub("^%l", string.upper), advice.remedy)
  end)
  return tables.join(
    blocks.section("Advice", blocks.list(items)),
    blocks.section("Notes", blocks.list(document.notes))
  )
end
