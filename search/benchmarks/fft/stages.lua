-- How a transform of a power of two is cut into stages of butterflies, on either back end.
local powers = require("support.powers")
local tables = require("support.tables")

local stages = {}

--- Makes transforms of `points` from `radix` transforms of `part`.
---@class FftStage
---@field radix integer
---@field part integer
---@field points integer
---@field name? string

--- The place of `index` among `count`, with its bits reversed.
---@param index integer
---@param count integer
---@return integer
function stages.reversed(index, count)
  return count > 1 and index % 2 * (count // 2) + stages.reversed(index // 2, count // 2) or 0
end

--- The fewest stages from transforms of `part` to those of `points`. Their radices are as even as
--- can be, the larger first.
---@param part integer
---@param points integer
---@param largest_radix integer
---@return FftStage[]
function stages.between(part, points, largest_radix)
  local list, bits = {}, powers.log2(points // part)
  for left = math.ceil(bits / powers.log2(largest_radix)), 1, -1 do
    local radix = 1 << math.ceil(powers.log2(points // part) / left)
    list[#list + 1] = { radix = radix, part = part, points = part * radix }
    part = part * radix
  end
  return list
end

--- Those that need a butterfly, in rising order.
---@param list FftStage[]
---@return integer[]
function stages.radices(list)
  local radices = tables.filter(tables.distinct(tables.field(list, "radix")), function(radix)
    return radix > 1
  end)
  table.sort(radices)
  return radices
end

return stages
