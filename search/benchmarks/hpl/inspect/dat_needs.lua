-- What a whole HPL.dat asks of a machine, worked out without listing its tests.
local hpl_dat = require("search.benchmarks.hpl.dat")
local hpl_memory = require("search.benchmarks.hpl.memory")
local room = require("search.machine.room")
local sizes = require("search.benchmarks.hpl.sizes")

---@class DatNeeds
---@field tests integer
---@field ranks integer of the largest grid
---@field flops number of all tests
---@field memory_bytes number of the largest test, over all ranks
---@field ptrans_n? integer a size of hpcc's PTRANS, where that is the largest test
---@field largest_n? integer at which every test fits this machine's memory

---@param dat HplDat
---@param n integer
---@return number bytes
local function most_memory(dat, n)
  local depth = math.max(table.unpack(dat.depth))
  local most = 0.0
  for _, grid in ipairs(dat.grids) do
    for _, nb in ipairs(dat.nb) do
      local shape = { n = n, nb = nb, p = grid[1], q = grid[2], depth = depth, align = dat.align }
      most = math.max(most, hpl_memory.netlib(shape))
    end
  end
  return most
end

---@param dat HplDat
---@param machine Machine
---@param ptrans? FurtherPtrans of an input for hpcc
---@return DatNeeds
return function(dat, machine, ptrans)
  local tests, ranks, flops = hpl_dat.count(dat), 0, 0.0
  for _, grid in ipairs(dat.grids) do
    ranks = math.max(ranks, grid[1] * grid[2])
  end
  for _, n in ipairs(dat.n) do
    flops = flops + tests / #dat.n * sizes.flops(n)
  end
  local bytes, capacity = most_memory(dat, math.max(table.unpack(dat.n))), room.capacity(machine)
  local is_ptrans_larger = ptrans and ptrans.bytes > bytes
  return {
    tests = tests,
    ranks = ranks,
    flops = flops,
    memory_bytes = math.max(bytes, ptrans and ptrans.bytes or 0),
    ptrans_n = ptrans and is_ptrans_larger and ptrans.n or nil,
    largest_n = capacity and hpl_memory.largest_n(capacity, {}, function(test)
      return most_memory(dat, test.n)
    end),
  }
end
