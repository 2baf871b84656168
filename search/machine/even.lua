-- HPL gives every rank the same work, so the weakest sets the pace. Where ranks differ, fewer cores
-- in equal ranks may be faster.
local tables = require("support.tables")

local even = {}

---@param lists integer[][]
---@param size integer
---@return integer cores in all lists that are long enough, when each is cut to this size
local function cores_kept(lists, size)
  return size * #tables.filter(lists, function(list)
    return #list >= size
  end)
end

--- The equal ranks of fast cores that keep the most cores. Nil where that is the layout itself.
---@param layout Layout
---@param slow_cpus integer[]
---@return integer[][]? cpus of each rank
function even.subset(layout, slow_cpus)
  local total = 0
  local fast = tables.map(layout.ranks, function(rank)
    total = total + #rank.cpus
    return tables.filter(rank.cpus, function(cpu)
      return not tables.index(slow_cpus, cpu)
    end)
  end)
  local sizes = tables.distinct(tables.map(fast, rawlen))
  table.sort(sizes) -- of two that keep as many cores, the one that uses more domains
  local size = tables.ranked(sizes, function(candidate)
    return cores_kept(fast, candidate)
  end)[1]
  if cores_kept(fast, size) == total then
    return nil
  end
  return tables.map(fast, function(cpus)
    return #cpus >= size and tables.first(cpus, size) or nil
  end)
end

return even
