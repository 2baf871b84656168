-- Reads what --set says to a plan: options of HPL.dat, assumptions, and parts of the site.
local assumptions = require("search.benchmarks.hpl.plan.assumptions")
local failure = require("support.failure")
local quantities = require("support.quantities")
local read_pins = require("search.commands.pins")
local tables = require("support.tables")

---@class PlanSettings
---@field options Config those with one value
---@field choices table<string, integer[]> the values among which the model chooses
---@field assumed table<string, number>
---@field layout? string
---@field queue? string
---@field account? string
---@field without_gpus? boolean

local C_INT = (1 << 31) - 1

--- The least and greatest value of each.
local OPTIONS = {
  n = { 1, C_INT },
  nb = { 1, 8192 },
  p = { 1, C_INT },
  q = { 1, C_INT },
  pmap = { 0, 1 },
  depth = { 0, 64 },
  bcast = { 0, 7 },
  swap = { 0, 2 },
  swap_threshold = { 0, C_INT },
  pfact = { 0, 2 },
  rfact = { 0, 2 },
  nbmin = { 1, 8192 },
  ndiv = { 2, 64 },
  l1 = { 0, 1 },
  u = { 0, 1 },
  equil = { 0, 1 },
  align = { 1, 4096 },
  smt = { 0, 1 },
}
local MODELLED = { "nb", "p", "q", "pmap" }
local MOST_VALUES = 20

local NAMES =
  tables.join(tables.keys(OPTIONS), assumptions.names, { "layout", "queue", "account", "gpus" })

--- As much of a benchmark as reading pins needs.
local PLAN = {
  name = "hpl",
  backend = "plan",
  parameters = function()
    return tables.map(NAMES, table.pack)
  end,
}

---@param name string
---@param word string
---@return integer
local function option(name, word)
  local value = quantities.count(name, word, OPTIONS[name][1])
  if value > OPTIONS[name][2] then
    failure.usage("%s must be at most %d, not %s", name, OPTIONS[name][2], word)
  end
  return value
end

---@param name string
---@param word string
---@return number
local function assumption(name, word)
  local fault = assumptions.fault(name, tonumber(word))
  return not fault and tonumber(word) or failure.usage('%s, not "%s"', fault, word)
end

---@param args table
---@return PlanSettings
return function(args)
  ---@type PlanSettings
  local settings = { options = {}, choices = {}, assumed = {} }
  ---@type any
  local context = { request = { args = args } }
  local pins = read_pins(args, { PLAN }, context).hpl
  for _, name in ipairs(tables.keys(pins)) do
    local words = tables.distinct(pins[name])
    if name == "queue" then
      settings.queue = table.concat(words, ",")
    elseif #words > MOST_VALUES then
      failure.usage("--set %s: plan compares at most %d values", name, MOST_VALUES)
    elseif tables.index(MODELLED, name) then
      settings.choices[name] = tables.map(words, function(word)
        return option(name, word)
      end)
    elseif #words > 1 then
      local format = "--set %s: give one value; plan chooses only among those of %s"
      failure.usage(format, name, table.concat(MODELLED, ", "))
    elseif OPTIONS[name] then
      settings.options[name] = option(name, words[1])
    elseif name == "account" then
      settings.account = words[1]
    elseif name == "layout" then
      settings.layout = words[1]
    elseif name == "gpus" then
      settings.without_gpus = words[1] == "0"
        or failure.usage("--set gpus takes only 0, for the CPUs alone; a site profile counts GPUs")
    else
      settings.assumed[name] = assumption(name, words[1])
    end
  end
  return settings
end
