-- The user's own HPL.dat, as configurations to compare with.
local failure = require("support.failure")
local hpl_dat = require("results.hpl_dat")
local layouts = require("search.machine.layouts")
local tables = require("support.tables")

local baseline = {}

local MAX_TESTS = 400 -- that are looked at
local MAX_CONFIGS = 6 -- that are measured; the fastest is the baseline
local GRID_LINE = 11

--- The file's tests without their N, since both sides of a comparison run at one size.
---@param path string
---@param machine Machine
---@param for_vendor? boolean keep a BCAST that netlib would replace, which a vendor's may know
---@param span Span
---@return Config[] configs
---@return string[] warnings
function baseline.read(path, machine, for_vendor, span)
  local dat = hpl_dat.read(path)
  dat.bcast = for_vendor and dat.bcast_written or dat.bcast
  local configs = tables.map(
    tables.range(1, math.min(hpl_dat.count(dat), MAX_TESTS)),
    function(position)
      local config = tables.merge(hpl_dat.test(dat, position)) --[[@as Config]]
      local ranks = config.p * config.q / span.nodes
      local layout = tables.filter(layouts.distinct(machine), function(candidate)
        return #candidate.ranks == ranks
      end)[1]
      config.n, config.layout = nil, layout and layout.name or "even"
      return ranks % 1 == 0 and ranks <= span.most_ranks and config or nil
    end
  )
  if #configs == 0 then
    local p, q = table.unpack(dat.grids[1])
    local format = "%s line %d: the grid %d x %d needs %d ranks, but %s %d cores"
    local owner = span.nodes == 1 and "this machine has"
      or ("they must be shared equally by %d nodes of"):format(span.nodes)
    failure.usage(format, path, GRID_LINE, p, q, p * q, owner, span.most_ranks)
  end
  configs = tables.distinct(configs, tables.describe)
  local warnings = tables.map(dat.warnings, function(warning)
    return path .. " " .. warning
  end)
  if #configs * #dat.n < hpl_dat.count(dat) or #configs > MAX_CONFIGS then
    local format = "%s has %d tests; the baseline is the fastest of the first %d that can run here"
    table.insert(warnings, format:format(path, hpl_dat.count(dat), math.min(#configs, MAX_CONFIGS)))
  end
  return tables.first(configs, MAX_CONFIGS), warnings
end

return baseline
