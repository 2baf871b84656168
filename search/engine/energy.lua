-- What the energy meter read during a row's runs, as fields of that row.
local statistics = require("support.statistics")
local tables = require("support.tables")

--- Nothing, unless every run had a reading.
---@param row Row
---@param readings {watts: number, joules: number?}[]
---@return Row
return function(row, readings)
  if #readings < row.runs then
    return row
  end
  local watts, joules =
    statistics.median(tables.field(readings, "watts")), tables.field(readings, "joules")
  return tables.merge(row, {
    watts = watts,
    joules = joules[1] and statistics.median(joules),
    per_watt = row.unit == "GFLOP/s" and row.value / watts or nil,
  })
end
