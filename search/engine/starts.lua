-- The winners of another tune, as places to start from. None of its figures is used.
local Journal = require("results.journal")
local failure = require("support.failure")
local tables = require("support.tables")

--- By the group of their results, such as "gemm double node". The sizes are this tune's own.
---@param folder string
---@param benchmarks string[] of this tune
---@return table<string, Config>
return function(folder, benchmarks)
  local starts, is_of_use = {}, false
  for _, record in ipairs(Journal.read(folder .. "/journal.jsonl"):select({ type = "results" })) do
    local config = tables.merge(record.rows[1].config)
    config.n = nil
    starts[record.group] = config
    is_of_use = is_of_use or tables.index(benchmarks, record.rows[1].benchmark) ~= nil
  end
  if not is_of_use then
    local format = "--from: the tune in %s has no winner for %s"
    failure.usage(format, folder, table.concat(benchmarks, " or "))
  end
  return starts
end
