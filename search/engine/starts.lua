-- The winners of another tune, as places to start from. None of its figures is used.
local Journal = require("results.journal")
local failure = require("support.failure")
local tables = require("support.tables")

--- By the group of their results, such as "gemm double node". The sizes are this tune's own.
---@param folder string
---@return table<string, Config>
return function(folder)
  local starts = {}
  for _, record in ipairs(Journal.read(folder .. "/journal.jsonl"):select({ type = "results" })) do
    local config = tables.merge(record.rows[1].config)
    config.n = nil
    starts[record.group] = config
  end
  if not next(starts) then
    failure.usage("--from: the tune in %s has no winner yet", folder)
  end
  return starts
end
