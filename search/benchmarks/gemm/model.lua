-- A first guess at GEMM's tile and blocks, from the registers and the caches.
local isa = require("generator.isa")
local tables = require("support.tables")

local model = {}

local USUAL_CACHES = { l1 = 32 << 10, l2 = 512 << 10, l3 = 8 << 20 }

--- Vector registers that a tile needs: its sums, one operand whole, and one piece of the other.
---@param vectors integer
---@param columns integer
---@return integer
function model.registers(vectors, columns)
  return vectors * columns + math.min(vectors, columns) + 1
end

--- Tiles as { vectors, columns }, likeliest first. Each has enough sums to hide the latency of a
--- multiply-add, few loads for each, and a register to spare.
---@param set string
---@return integer[][]
local function tiles(set)
  if set == "neon" then
    return { { 4, 6 }, { 3, 8 }, { 5, 4 } }
  elseif isa.sets[set].registers == 32 then
    return { { 3, 8 }, { 4, 6 }, { 2, 12 } }
  elseif set == "portable" then
    return { { 2, 4 }, { 2, 6 }, { 3, 3 } }
  end
  return { { 2, 6 }, { 3, 4 } }
end

--- A sliver of B takes under half of L1, and a block of A three eighths of L2, through which
--- B, C and the next block pass too.
---@param machine Machine
---@param set string
---@param element "double"|"float"
---@return Config[] likeliest first
function model.guesses(machine, set, element)
  local caches, bytes = tables.merge(USUAL_CACHES, machine.caches), isa.element_bytes[element]
  return tables.map(tiles(set), function(tile)
    local mr, nr = tile[1] * isa.lanes(set, element), tile[2]
    local kc = math.max(256, math.min(512, caches.l1 // 2 // (nr * bytes) // 128 * 128))
    return {
      isa = set,
      mr = mr,
      nr = nr,
      kc = kc,
      mc = math.min(caches.l2 * 3 // 8, 768 << 10) // (kc * bytes),
      nc = math.max(caches.l3 // 2 // (kc * bytes), 2040),
      -- With one L3, the threads can all read one packed panel of B from it.
      partition = #machine.layouts[2].ranks == 1 and "shared" or "grid",
    }
  end)
end

return model
