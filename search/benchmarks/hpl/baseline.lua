-- The user's own HPL.dat, as configurations to compare with.
local failure = require("support.failure")
local hpl_dat = require("search.benchmarks.hpl.dat")
local layouts = require("search.machine.layouts")
local tables = require("support.tables")

local baseline = {}

local MAX_TESTS = 400 -- that are looked at
local MAX_CONFIGS = 6 -- that are measured; the fastest is the baseline
local GRID_LINE = 11

--- Without its N, since both sides of a comparison run at one size.
---@param test HplTest
---@param machine Machine
---@param span Span
---@return Config? config nil if its ranks do not fit the nodes
local function config_of(test, machine, span)
  local ranks = test.p * test.q / span.nodes
  local layout = tables.find(layouts.distinct(machine), function(candidate)
    return #candidate.ranks == ranks
  end)
  local config = tables.merge(test, { layout = layout and layout.name or "even" })
  config.n = nil
  return ranks % 1 == 0 and ranks <= span.most_ranks and config or nil
end

---@param path string
---@param machine Machine
---@param for_vendor boolean keep a BCAST that netlib would replace, which a vendor's may know
---@param span Span
---@return Config[] configs
---@return string[] warnings
function baseline.read(path, machine, for_vendor, span)
  local dat = hpl_dat.read(path)
  local one_size = tables.merge(dat, { n = { 1 }, bcast = for_vendor and dat.bcast_written or nil })
  local count = hpl_dat.count(one_size)
  local configs = tables.map(tables.range(1, math.min(count, MAX_TESTS)), function(position)
    return config_of(hpl_dat.test(one_size, position), machine, span)
  end)
  if #configs == 0 then
    local p, q = table.unpack(dat.grids[1])
    local format = "%s line %d: the grid %d x %d needs %d ranks, but %s %d cores"
    local owner = span.nodes == 1 and "this machine has"
      or ("they must be shared equally by %d nodes of"):format(span.nodes)
    failure.usage(format, path, GRID_LINE, p, q, p * q, owner, span.most_ranks)
  end
  configs = tables.first(tables.distinct(configs, tables.describe), MAX_CONFIGS)
  local warnings = tables.map(dat.warnings, function(warning)
    return path .. " " .. warning
  end)
  if #configs < count then
    local format = "%s has %d tests; the baseline is the fastest of the first %d that can run here"
    table.insert(warnings, format:format(path, hpl_dat.count(dat), #configs))
  end
  return configs, warnings
end

return baseline
