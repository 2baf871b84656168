-- The rows of results.json.
local statistics = require("support.statistics")
local tables = require("support.tables")

local rows = {}

---@class Row
---@field benchmark string
---@field backend string
---@field metric string
---@field mode string
---@field threads integer over all ranks
---@field config Config
---@field value number
---@field spread number[]
---@field runs integer
---@field unit string
---@field better "higher"|"lower"
---@field basis "measured"|"predicted"
---@field verified boolean
---@field provisional? boolean from the search, and not timed again
---@field [string] any

--- A row of verified runs: their median and spread.
---@param fields table benchmark, metric, mode, threads and config, and whatever else it should have
---@param values number[]
---@return Row
function rows.measured(fields, values)
  return tables.merge({
    backend = "c",
    value = statistics.median(values),
    spread = statistics.spread(values),
    runs = #values,
    unit = "GFLOP/s",
    better = "higher",
    basis = "measured",
    verified = true,
  }, fields)
end

--- A race, as rows show it.
---@param standings Standing[]
---@param basis? "predicted"
---@return table[]
function rows.finalists(standings, basis)
  return tables.map(standings, function(standing)
    return {
      config = standing.config,
      value = standing.value,
      spread = standing.spread,
      runs = #standing.runs,
      provisional = standing.provisional,
      tied = standing.tied == true,
      basis = basis or "measured",
    }
  end)
end

return rows
