-- What holds the machine back, with the remedies.
local blocks = require("results.blocks")
local tables = require("support.tables")

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local items = tables.map(evidence.document.machine.advice or {}, function(advice)
    return blocks.text("%s. *Remedy:* %s", advice.problem:gsub("^%l", string.upper), advice.remedy)
  end)
  return blocks.section("Advice", blocks.list(items))
end
