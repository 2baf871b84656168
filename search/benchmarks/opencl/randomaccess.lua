-- RandomAccess on a device. Each work-item has its own run of the official sequence.
local caches = require("search.hpcc.caches")
local common = require("search.benchmarks.opencl.common")
local randomaccess = require("search.hpcc.randomaccess")
local tables = require("support.tables")

local RACY_TOLERANCE = 0.01 -- of the words, by the official rule
local MOST_MESSAGE_WORDS = 1 << 24 -- in a rank's outboxes, and again in its inbox
local MOST_ITEMS = 1 << 22

---@param target Target
---@return TableRoom
local function room_of(target)
  local processes, device = common.rank_count(target), target.device --[[@as Device]]
  return {
    mode = target.goal.mode,
    processes = processes,
    cache_bytes = caches.of_devices(target, processes),
    memory_bytes = device.memory_bytes * math.min(processes, device.alike),
    -- A quarter more leaves room for the messages.
    table_bytes = common.largest_buffer(target, 1.25, 1, processes) * processes,
  }
end

--- The ranks among which one table is divided.
---@param target Target
---@return integer
local function owners_of(target)
  return target.goal.mode == "mpi" and common.rank_count(target) or 1
end

---@param c Config
---@param target Target
---@return string[]
local function remarks(c, target)
  local items, list = c.group * c.groups, {}
  local each = owners_of(target) > 1 and c.batch or (c.prefetch + 1) * c.replications
  if items * each > randomaccess.LOOK_AHEAD then
    local format = "beyond the look-ahead rule of %d updates a process: %d work-items have %d each"
    list[1] = format:format(randomaccess.LOOK_AHEAD, items, each)
  end
  if c.updates == "racy" then
    table.insert(list, "work-items race, and may lose updates: up to 1 % of the words may be wrong")
  end
  return list
end

---@param target Target
---@return Parameter[]
local function message_parameters(target)
  local most, is_used = randomaccess.LOOK_AHEAD, owners_of(target) > 1
  local batches, orders = { most, 256, 64, 16 }, { "coalesced", "contiguous" }
  return {
    {
      "batch",
      is_used and batches or { most },
      range = { 1, most },
      limited_by = "the official limit on pending updates",
      doc = "updates of a work-item in a round of messages",
    },
    {
      "access",
      is_used and orders or { orders[1] },
      also = orders,
      doc = "a work-item's part of the inbox is spread, or not",
    },
  }
end

---@type KernelBenchmark
return {
  name = "randomaccess",
  backend = "opencl",
  unit = "GUP/s",
  share = 1.5,
  goals = {
    { mode = "node", share = 4 },
    { mode = "star", share = 1.5, trials = 3 },
    { mode = "mpi", share = 3, trials = 16 },
  },

  parameters = function(target)
    local groups = tables.map({ 1, 4, 16, 64, 256 }, function(each)
      return each * target.device.compute_units
    end)
    return tables.join({
      { "updates", { "atomic", "racy" }, doc = "exact, or within the 1 % of errors allowed" },
      { "prefetch", { 0, 16, 32, 64 }, range = { 0, 1023 }, doc = "updates fetched ahead" },
      common.group_parameter(target),
      { "groups", groups, range = { 1, 1 << 20 }, doc = "work-groups" },
      common.replications_parameter(),
    }, message_parameters(target), { randomaccess.size_parameter(room_of(target)) })
  end,

  constraints = {
    [("there are at most %d work-items"):format(MOST_ITEMS)] = function(c)
      return c.group * c.groups <= MOST_ITEMS
    end,
    ["a round of messages fits its buffers"] = function(c, target)
      local fitting = target.device.max_allocation_bytes // randomaccess.WORD_BYTES
      local owners, most = owners_of(target), math.min(MOST_MESSAGE_WORDS, fitting)
      return owners == 1 or owners * c.group * c.groups * c.batch <= most
    end,
  },

  nearest_size = function(n, target)
    return randomaccess.nearest_size(n, room_of(target))
  end,

  --- A CPU hides the latency of memory by prefetching; a GPU, with work-items.
  guesses = function(target, earlier)
    local units, sends = target.device.compute_units, owners_of(target) > 1
    local for_cpu = { prefetch = 32, group = 1, groups = units * (sends and 64 or 1) }
    local for_gpu = { prefetch = 0, group = 256, groups = 4 * units, batch = 16 }
    local usual = target.device.kind == "cpu" and tables.merge(for_cpu, { access = "contiguous" })
      or for_gpu
    local winner = earlier and earlier.standings[1].config
    local guesses = { usual, tables.merge(usual, { updates = "racy" }) }
    return tables.join({ not sends and winner or nil }, guesses)
  end,

  variant = function(config, target)
    local shown = tables.merge(config)
    shown.groups = nil
    return common.variant("opencl/randomaccess.cl.in", shown, { owners = owners_of(target) })
  end,

  workload = function(c, target)
    return randomaccess.workload(c.n, room_of(target), {
      program = "randomaccess-opencl",
      arguments = {
        group = c.group,
        items = c.group * c.groups,
        batch = c.batch,
        replications = c.replications,
        tolerance = c.updates == "racy" and RACY_TOLERANCE or 0,
      },
      ranks = common.ranks(target),
      remarks = remarks(c, target),
    })
  end,
}
