-- A whole screen: every test on every node, once or again and again, written down as it goes.
local Screening = require("search.commands.screen.screening")
local figures = require("search.commands.screen.figures")
local host = require("host")
local json = require("support.json")
local links = require("search.commands.screen.links")
local summary = require("search.commands.screen.summary")
local tables = require("support.tables")
local text = require("support.text")
local version = require("support.version")

---@class Order
---@field allocation Allocation
---@field site? Site
---@field starts table<string, Config>
---@field start number
---@field budget number seconds of one pass
---@field finish number nothing runs later
---@field soak? number seconds
---@field expect Values
---@field rpeak? number
---@field notes string[]

---@class Acceptance: Order
---@field bench Bench
---@field folder ScreenFolder
---@field kinds {machine: Machine, hosts: string[], memory: integer}[]
---@field screening Screening
---@field passes integer those that came to their end
---@field started string
---@field has_pairs? boolean two nodes or more came as far as the test of links
local Acceptance = {}
Acceptance.__index = Acceptance

local IMPLAUSIBLE_SHARE = 0.2 -- A rate below this share of --rpeak suggests a wrong unit.

---@param order Order
---@param survey Survey
---@param bench Bench
---@param folder ScreenFolder
---@return Acceptance
function Acceptance.new(order, survey, bench, folder)
  local parts = { kinds = survey.kinds, bench = bench, folder = folder }
  local state = { passes = 0, started = os.date("!%Y-%m-%dT%H:%M:%SZ") }
  local self = setmetatable(tables.merge(order, parts, state), Acceptance)
  self.screening = Screening.new(survey.kinds, {
    expect = order.expect,
    measure = function(test, units, step)
      local readings = bench:measure(test, units, step)
      folder:record({ pass = self.screening.pass, test = test, step = step }, units, readings)
      bench.progress:resume(nil, #units)
      return readings
    end,
  })
  for _, name in ipairs(tables.keys(survey.silent)) do
    self.screening:add(name).fault = survey.silent[name]
  end
  return self
end

---@private
---@param index integer
---@param notes string[] to add to
---@return table
function Acceptance:describe_kind(index, notes)
  local kind, configs = self.kinds[index], json.object({})
  for _, test in ipairs(tables.field(figures.tests, "name")) do
    local probe = self.bench:used(test, index) or {}
    configs[test] = probe.config
    for _, remark in ipairs(probe.remarks or {}) do
      notes[#notes + 1] = ("%s is %s"):format(test, remark)
    end
  end
  if not kind.hosts[2] then
    local hint = "; if it should be like the others, look at its cores and its BIOS settings"
    notes[#notes + 1] = kind.hosts[1]
      .. " is the only node of its kind, so only --expect judges its speed"
      .. (self.kinds[2] and hint or "")
  end
  local machine, memory = kind.machine, kind.memory
  return { cpu = machine.cpu, cores = machine.cores, memory_bytes = memory, configs = configs }
end

---@private
---@param kind table the first, with its efficiency
---@return string[]
function Acceptance:rpeak_notes(kind)
  local test, notes = figures.flop_rates[1], {}
  local share = (kind.efficiency or {})[test.name]
  if share and (share > 1 or share < IMPLAUSIBLE_SHARE) then
    local format =
      "%s reaches %.0f%% of --rpeak; is %s the GFLOP/s of one node, in double precision?"
    notes[1] = format:format(test.title, 100 * share, text.figure(self.rpeak))
  end
  notes[#notes + 1] = share and self.kinds[2] and "--rpeak is applied to kind 1 only" or nil
  return notes
end

--- Writes all that is known so far.
---@param is_over boolean the screen has come to its planned end
---@return ScreenDocument
---@return string json
function Acceptance:write(is_over)
  local notes = tables.join(self.notes)
  local kinds = tables.map(tables.range(1, #self.kinds), function(index)
    return self:describe_kind(index, notes)
  end)
  local required =
    tables.join(tables.field(figures.tests, "name"), { self.has_pairs and "bandwidth" or nil })
  local document = summary.document(self.screening, {
    version = version,
    started = self.started,
    seconds = host.now() - self.start,
    cluster = self.allocation.name,
    kinds = kinds,
    passes = self.passes,
    complete = is_over and not next(self.screening.gaps),
    rpeak = self.rpeak,
  }, tables.distinct(tables.join(required, tables.keys(self.expect))))
  document.notes = tables.distinct(tables.join(notes, self:rpeak_notes(document.kinds[1] or {})))
  return document, self.folder:write(document)
end

--- The long tests come last, since they take their size from the time that is left.
---@private
---@param deadline number
function Acceptance:run_pass(deadline)
  self.screening.pass, self.bench.deadline = self.screening.pass + 1, deadline
  for _, test in ipairs(figures.short_tests) do
    self.screening:test_nodes(test.name)
  end
  self.has_pairs = self.has_pairs or #self.screening:living() > 1
  links.test(self.screening)
  for _, test in ipairs(figures.long_tests) do
    self.screening:test_nodes(test.name)
  end
  self.passes = host.interrupted() and self.passes or self.screening.pass
end

--- A soak starts another pass for as long as one more would fit.
---@return boolean is_over false where the job's limit has cut a soak short
function Acceptance:run()
  local began = host.now()
  self:run_pass(math.min(self.start + self.budget, self.finish))
  local soak_end = self.start + (self.soak or 0)
  while self.screening:living()[1] and not host.interrupted() do
    local next_end = 2 * host.now() - began
    if next_end > math.min(soak_end, self.finish) then
      return next_end > soak_end
    end
    self:write(false)
    began = host.now()
    self:run_pass(math.min(began + self.budget, self.finish))
  end
  return not host.interrupted()
end

return Acceptance
