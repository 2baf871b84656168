-- Timing closure: more builds of one design, with other target clocks and placement seeds.
local Build = require("search.backends.fpga.build")
local json = require("support.json")
local tables = require("support.tables")

--- A clock this near its target has met it.
local MET = 0.98

--- Higher ones while timing is met, one just above what was reached where it is not, and a lower
--- one after a failure.
---@param build Build that has ended
---@return number[] mhz
local function clocks_after(build)
  local achieved = build.result.fmax_mhz or build.fmax
  local clocks = not build:is_ok() and { 0.8 * build.fmax }
    or achieved >= MET * build.fmax and { 1.2 * achieved, 1.1 * achieved }
    or { build.fmax, 1.05 * achieved }
  return tables.map(clocks, function(mhz)
    return 5 * math.ceil(mhz / 5)
  end)
end

--- Each has a seed of its own. None repeats a command: v++ has only a few placements.
---@param base Build
---@param earlier Build[] of all designs
---@param pinned number[] the only clocks allowed, if any
---@param count integer
---@return Build[]
return function(base, earlier, pinned, count)
  local siblings = tables.filter(earlier, function(build)
    return build.hardware == base.hardware
  end)
  local clocks = pinned[1] and pinned or clocks_after(base)
  local last_seed = math.max(table.unpack(tables.field(siblings, "seed")))
  local fresh = tables.map(tables.range(1, count), function(index)
    local fmax = clocks[(#siblings + index - 1) % #clocks + 1]
    return Build.new(base.scope, "hardware", base.config, { fmax = fmax, seed = last_seed + index })
  end)
  local distinct = tables.distinct(tables.join(siblings, fresh), function(build)
    return json.encode(build.step.commands)
  end)
  return tables.filter(distinct, function(build)
    return not tables.index(siblings, build)
  end)
end
