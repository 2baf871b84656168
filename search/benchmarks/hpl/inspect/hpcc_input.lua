-- What an hpccinf.txt adds to an HPL.dat: lines 33 to 36, with further sizes for PTRANS.
local tables = require("support.tables")

---@class FurtherPtrans
---@field n? integer the size that needs most
---@field bytes number over all ranks; 0 without a further size

local SIZES_LINE, BLOCKS_LINE, MOST_VALUES, LARGEST = 33, 35, 20, (1 << 31) - 1
local LEAST_SHARE = 0.9486 / 2 -- Of HPL's largest N. hpcc drops the sizes below that.

--- A count, and that many of the next line's numbers.
---@param lines string[]
---@param number integer
---@return integer[]
local function counted_list(lines, number)
  local count = math.min(tonumber((lines[number] or ""):match("^%s*(%d+)")) or 0, MOST_VALUES)
  local values = {}
  for word in (lines[number + 1] or ""):gmatch("%d+") do
    values[#values + 1] = #values < count and math.min(tonumber(word) or 0, LARGEST) or nil
  end
  return tables.filter(values, function(value)
    return value > 0
  end)
end

--- Two matrices in whole blocks, and twice the blocks that a rank trades with one other.
---@param n integer
---@param nb integer
---@param p integer
---@param q integer
---@return number doubles
local function doubles_of_a_rank(n, nb, p, q)
  local function share(ranks)
    return math.ceil(math.ceil(n / nb) / ranks) * (nb + 0.0)
  end
  local divisor, rest = p, q
  while rest > 0 do
    divisor, rest = rest, divisor % rest
  end
  return 2 * share(p) * share(q) + 2 * share(p * q // divisor) ^ 2
end

--- Every rank allocates for the grid and block size that need most.
---@param dat HplDat
---@param n integer
---@param blocks integer[]
---@return number bytes
local function bytes_of(dat, n, blocks)
  local doubles, ranks = 0.0, 0
  for _, grid in ipairs(dat.grids) do
    ranks = math.max(ranks, grid[1] * grid[2])
    for _, nb in ipairs(blocks) do
      doubles = math.max(doubles, doubles_of_a_rank(n, nb, grid[1], grid[2]))
    end
  end
  return 8 * doubles * ranks
end

--- Many an HPL.dat ends with these lines too, so they alone mean hpcc only where they add a size.
---@param dat HplDat
---@param content string
---@param name string of the file
---@return FurtherPtrans? further nil unless the file is for hpcc
return function(dat, content, name)
  local lines = {}
  for line in content:gmatch("([^\n]*)\n?") do
    lines[#lines + 1] = line
    if #lines > BLOCKS_LINE then
      break
    end
  end
  local sizes = counted_list(lines, SIZES_LINE)
  if not (name:lower():find("hpccinf", 1, true) or sizes[1] and name ~= "HPL.dat") then
    return nil
  end
  local n = math.max(0, table.unpack(sizes))
  if n < LEAST_SHARE * math.max(table.unpack(dat.n)) then
    return { bytes = 0 }
  end
  return { n = n, bytes = bytes_of(dat, n, tables.join(dat.nb, counted_list(lines, BLOCKS_LINE))) }
end
