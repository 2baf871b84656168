-- Runs a screen's tests on real nodes, and builds their probes as they are needed.
local host = require("host")
local hpl_probe = require("search.benchmarks.hpl.probe")
local statistics = require("support.statistics")
local sweep = require("search.commands.screen.sweep")
local tables = require("support.tables")
local worker_probes = require("search.commands.screen.worker_probes")

---@alias ScreenedKind {hosts: string[], memory: integer?}

--- What the nodes of one kind share in one test.
---@class Setup
---@field probes table<Machine, Probe> like nodes may number their CPUs differently
---@field usual {seconds: number?}
---@field plan? {rate: number, seconds: number} for HPL

---@class Bench: Sweeper
---@field kinds ScreenedKind[]
---@field machines table<string, Machine> by host
---@field setups table<string, Setup> by test and kind
---@field count integer of probes
local Bench = {}
Bench.__index = Bench

-- A solve leaves time for a node that is four times slower, and for retests.
local HPL_SHARE = 1 / 8
local SHARE_OF_GEMM = 0.8 -- that a solve reaches, with its matrix made and checked

---@param session Session
---@param allocation Allocation
---@param survey {kinds: ScreenedKind[], machines: table<string, Machine>}
---@param deadline number
---@return Bench
function Bench.new(session, allocation, survey, deadline)
  local fields = { session = session, allocation = allocation, deadline = deadline }
  return setmetatable(tables.merge(survey, fields, { setups = {}, count = 0 }), Bench)
end

---@private
---@return boolean
function Bench:has_time()
  return host.now() < self.deadline and not host.interrupted()
end

---@private
---@param node ScreenedNode
---@return Session
function Bench:session_on(node)
  local session, kind, machine = self.session, self.kinds[node.kind], self.machines[node.host]
  return tables.merge(session, {
    platform = tables.merge(session.platform, {
      machine = machine,
      tools = session.platform.tools.for_cpu(machine.features),
      allocation = self.allocation,
    }),
    request = tables.merge(session.request, { memory = kind.memory or session.request.memory }),
  })
end

--- HPL is sized by what the kind's nodes gave in GEMM.
---@private
---@param kind integer
---@param units ScreenedNode[][]
---@return {rate: number, seconds: number}?
function Bench:plan_solve(kind, units)
  local rates = tables.map(units, function(unit)
    return unit[1].kind == kind and (unit[1].figures.gemm or {}).mean or nil
  end)
  local seconds = HPL_SHARE * (self.deadline - host.now())
  return rates[1] and { rate = SHARE_OF_GEMM * statistics.median(rates), seconds = seconds }
end

---@private
---@param test string
---@param node ScreenedNode
---@param setup Setup
---@return Probe?
function Bench:make_probe(test, node, setup)
  self.count = self.count + 1
  local session, name = self:session_on(node), ("screen-%s-%d"):format(test, self.count)
  if test == "links" then
    local machines = tables.map(tables.keys(self.machines), function(other)
      return self.machines[other]
    end)
    return worker_probes.links(session, name, #tables.distinct(machines) == 1)
  elseif test == "hpl" then
    return hpl_probe(session, name, setup.plan, self.deadline)
  end
  return worker_probes.kernel(session, name, test, self.deadline)
end

---@private
---@param test string
---@param node ScreenedNode
---@param units ScreenedNode[][]
---@return Probe? probe nil when there is no time to make it
function Bench:probe(test, node, units)
  -- A pair may be of two kinds, so all pairs have one probe.
  local key = test == "links" and test or test .. " " .. node.kind
  local machine = test == "links" and self.session.platform.machine or self.machines[node.host]
  local setup = self.setups[key] or { probes = {}, usual = {} }
  if test == "hpl" and not self.setups[key] then
    setup.plan = self:plan_solve(node.kind, units)
  end
  self.setups[key] = setup
  if not setup.probes[machine] and (test ~= "hpl" or setup.plan) and self:has_time() then
    local probe = self:make_probe(test, node, setup)
    setup.probes[machine] = probe and tables.merge(probe, { usual = setup.usual })
  end
  return setup.probes[machine]
end

--- One of those that a test has used for a kind; they differ only in CPU numbers.
---@param test string
---@param kind integer
---@return Probe?
function Bench:used(test, kind)
  local setup = self.setups[test .. " " .. kind]
  return setup and select(2, next(setup.probes))
end

--- As Measure.
---@param test string
---@param units ScreenedNode[][]
---@param step string
---@return Reading[]
function Bench:measure(test, units, step)
  if units[1] and self:has_time() then
    self.session.store.progress:stage(("screen %s: %s"):format(test, step))
  end
  local jobs = tables.map(units, function(unit)
    local probe = self:probe(test, unit[1], units)
    local reading = not probe and { status = "cut" } or nil
    return { probe = probe, hosts = tables.field(unit, "host"), reading = reading }
  end)
  return sweep.run(self, jobs)
end

return Bench
