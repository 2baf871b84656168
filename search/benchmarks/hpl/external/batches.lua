-- Packs candidates into few launches. HPL runs every combination of a file's lists, so candidates
-- share a launch only where those combinations are just the candidates.
local external_space = require("search.benchmarks.hpl.external.space")
local tables = require("support.tables")

local batches = {}

---@class Batch
---@field tests Config[] in the order in which HPL runs them
---@field options table of HPL.dat, with lists

-- HPL's loops, innermost first.
local LOOPS = {
  { "ndiv" },
  { "nbmin" },
  { "pfact" },
  { "rfact" },
  { "bcast" },
  { "depth" },
  { "nb" },
  { "p", "q" },
}
local LONGEST_LIST = 20

--- Batches with the same key differ only in this loop. A vendor's broadcast stays apart, since a
--- binary may refuse the whole file for it.
---@param batch Batch
---@param loop string[]
---@return string
local function key(batch, loop)
  local rest = {}
  for name, value in pairs(batch.options) do
    rest[name] = type(value) == "table" and table.concat(value, ",") or value
  end
  for _, name in ipairs(loop) do
    rest[name] = nil
  end
  local bcast = batch.tests[1].bcast
  rest.vendor = bcast > external_space.LAST_NETLIB_BCAST and bcast or nil
  return tables.describe(rest)
end

---@param list Batch[]
---@param loop string[]
---@return Batch[]
local function merge_along(list, loop)
  local merged, open = {}, {}
  for _, batch in ipairs(list) do
    local name = key(batch, loop)
    if not open[name] or #open[name].options[loop[1]] == LONGEST_LIST then
      open[name] = { tests = {}, options = tables.merge(batch.options) }
      for _, option in ipairs(loop) do
        open[name].options[option] = {}
      end
      table.insert(merged, open[name])
    end
    open[name].tests = tables.join(open[name].tests, batch.tests)
    for _, option in ipairs(loop) do
      table.insert(open[name].options[option], batch.options[option])
    end
  end
  return merged
end

---@param configs Config[] distinct, with every option
---@param one_grid? boolean a launch has only one
---@return Batch[] in the order of their first candidates
function batches.pack(configs, one_grid)
  local list = tables.map(configs, function(config)
    return { tests = { config }, options = config }
  end)
  for _, loop in ipairs(tables.first(LOOPS, one_grid and #LOOPS - 1 or #LOOPS)) do
    list = merge_along(list, loop)
  end
  return list
end

return batches
