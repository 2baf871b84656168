-- Says which row of a log answers which test, and which options the binary did not honour.
local external_space = require("search.benchmarks.hpl.external.space")
local launch = require("search.benchmarks.hpl.launch")
local tables = require("support.tables")

local matching = {}

local IN_VARIANT = { "pmap", "depth", "bcast", "rfact", "ndiv", "pfact", "nbmin" }
local NETLIB_BROADCASTS = { "1ring", "1ringM", "2ring", "2ringM", "Blong", "BlongM" }

--- Netlib runs BCAST 1 in place of a value that it does not know, so a vendor's needs evidence: a
--- mark of its own in the variant, or else a name of its own in the echo of the input.
---@param row HplRow
---@param log HplLog
---@return boolean
local function ran_vendor_broadcast(row, log)
  if row.bcast then
    return type(row.bcast) == "string" or row.bcast > external_space.LAST_NETLIB_BCAST
  end
  local name = (log.parameters.BCAST or ""):match("%S+")
  return name ~= nil and not tables.index(NETLIB_BROADCASTS, name)
end

--- The options that the row shows with another value than the test's.
---@param test Config
---@param row HplRow
---@param log HplLog
---@return string[]
function matching.ignored(test, row, log)
  return tables.filter(IN_VARIANT, function(name)
    if name == "bcast" and test.bcast > external_space.LAST_NETLIB_BCAST then
      return not ran_vendor_broadcast(row, log)
    end
    return row[name] ~= nil and row[name] ~= test[name]
  end)
end

--- Rows go first to the tests that they match in full, then to those of their size and grid.
---@param tests Config[]
---@param log HplLog
---@return table<integer, HplRow> by the position of the test
---@return HplRow[] strays that nobody asked for
function matching.assign(tests, log)
  local assigned, free = {}, tables.join(log.results)
  for _, loosely in ipairs({ false, true }) do
    for position, test in ipairs(tests) do
      local row = not assigned[position]
        and tables.find(free, function(candidate)
          return launch.is_of(candidate, test)
            and (loosely or #matching.ignored(test, candidate, log) == 0)
        end)
      if row then
        assigned[position] = table.remove(free, tables.index(free, row))
      end
    end
  end
  return assigned, free
end

return matching
