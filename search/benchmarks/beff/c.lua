-- b_eff: the bandwidth and latency of rings and of ping-pong, through MPI.
local beff = require("search.benchmarks.beff.rules")
local common = require("search.benchmarks.common")
local tables = require("support.tables")
local template = require("generator.template")
local toolchain = require("generator.toolchain")

local EXCHANGES = { "nonblocking", "send_first", "receive_first", "sendrecv", "persistent" }

--- Each rank has a message to and from each neighbour.
---@param target Target
---@return integer
local function largest_size(target)
  return math.floor(0.85 * common.memory_bytes(target) / (4 * target.machine.cores))
end

--- A command that builds nothing does not need mpicc to be installed.
---@param target Target
---@return Tool
local function mpi_compiler(target)
  if target.any_cpu then
    return { name = "mpicc", argv = { "mpicc" }, version = "" }
  end
  target.tools.mpicc = target.tools.mpicc or toolchain.find("mpicc", target.site)
  return target.tools.mpicc
end

---@type KernelBenchmark
return tables.merge(beff.declaration(largest_size), {
  backend = require("search.backends.c"),
  parameters = function(target)
    local pages = beff.is_latency(target) and { 0 } or { 1, 0 }
    return beff.parameters(target, largest_size(target), "core", {
      { "exchange", EXCHANGES, doc = "the MPI calls of a ring" },
      { "huge_pages", pages, also = { 1 }, doc = "messages in huge pages" },
    })
  end,

  guesses = function(target)
    local likeliest = beff.is_latency(target) and "receive_first" or "nonblocking"
    return tables.map(tables.distinct(tables.join({ likeliest }, EXCHANGES)), function(exchange)
      return { exchange = exchange }
    end)
  end,

  variant = function(c, target)
    local values = { exchange = c.exchange, description = "exchange=" .. c.exchange }
    local source, flags = template.render("c/beff.c.in", values), { "-O2", "-shared", "-fPIC" }
    return { recipe = { source = source, compiler = mpi_compiler(target), flags = flags } }
  end,

  workload = function(c, target)
    local samples = beff.is_latency(target) and 15 or 3
    local workload = beff.workload("beff-c", c, target, samples, { huge_pages = c.huge_pages })
    -- A rank has one thread, however many cores its layout gives it.
    workload.ranks = tables.map(workload.ranks, function(rank)
      return { cpus = tables.first(rank.cpus, 1) }
    end)
    return workload
  end,
})
