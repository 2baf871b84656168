-- The first form of a benchmark file: a C or OpenCL template, with a reference to verify against.
local Limits = require("search.benchmarks.user.limits")
local Reference = require("search.benchmarks.user.reference")
local Variants = require("search.benchmarks.user.variants")
local arguments = require("search.benchmarks.user.arguments")
local cases = require("search.benchmarks.user.cases")
local diagnose = require("search.benchmarks.user.diagnose")
local fields = require("support.userfile.fields")
local kernel_trial = require("search.benchmarks.user.kernel_trial")
local tables = require("support.tables")
local text = require("support.text")

---@type Schema
local SCHEMA = {
  template = "text",
  templates = "table",
  entry = "text",
  n = "count!",
  arguments = "function!",
  setup = "text",
  reference = "text",
  tolerance = "number",
  check_sizes = "list|function",
  work = "function",
  unit = "text",
  flags = "list|function",
  threads = "count|text|function",
  global_size = "count|list|function",
  local_size = "count|list|function",
}

local PER_SECOND = { s = 1, ms = 1e3, us = 1e6, ns = 1e9 }

--- The worker keeps the arrays, their originals and the reference's outputs.
local COPIES = 3

---@param source Source
---@return string unit
---@return fun(seconds: number, n: integer): number figure
local function metric(source)
  local work, unit = source.declared.work, source.declared.unit
  if work and (not unit or PER_SECOND[unit]) then
    source:refuse({ "work" }, 'with work, the field unit must name a rate, such as "GFLOP/s"')
  elseif not (work or PER_SECOND[unit or "ms"]) then
    source:refuse({ "unit" }, "a rate needs the field work; a time is in s, ms, us or ns")
  end
  return unit or "ms",
    function(seconds, n)
      if not work then
        return seconds * PER_SECOND[unit or "ms"]
      end
      local amount = source:value("work", n)
      return fields.expect(source, { "work" }, "the result of work", amount, "positive") / seconds
    end
end

---@param source Source
local function check_values(source)
  for _, field in ipairs({ "entry", "setup" }) do
    local name = source.declared[field]
    if name and not name:find("^[%a_][%w_]*$") then
      source:refuse({ field }, "%s must be a function's name, not %s", field, fields.shown(name))
    end
  end
  local tolerance = source.declared.tolerance or 0
  if tolerance < 0 or tolerance >= 0.5 then
    source:refuse({ "tolerance" }, "tolerance is relative, and must be from 0 to below 0.5")
  end
end

---@param kernel Kernel
---@param config Config
---@param target Target
local function probe(kernel, config, target)
  local list = kernel.cases(config, target)
  local allowed = kernel_trial.memory_bytes(kernel, target.machine, list)
  for _, case in ipairs(list) do
    local bytes = COPIES * arguments.bytes(case.arguments)
    if bytes > allowed and not target.any_cpu then
      local format = "at n = %d, verifying takes %s, but %s are allowed; lower n, or raise memory"
      kernel.source:refuse({ "arguments" }, format, case.n, text.bytes(bytes), text.bytes(allowed))
    end
    kernel.variants:grid(tables.merge(config, { n = case.n }), target)
  end
  kernel.variants:variant(config, target)
  kernel.variants:cpus(config, target)
  kernel.figure(1, config.n)
end

---@param source Source
---@param wanted? string back end
---@return FormParts
local function read(source, wanted)
  check_values(source)
  local declared, limits, variants =
    source.declared, Limits.new(source), Variants.new(source, wanted)
  local entry, unit, figure = declared.entry or declared.name, metric(source)
  ---@type Kernel
  local kernel = {
    source = source,
    entry = entry,
    variants = variants,
    reference = Reference.new(source, entry, limits),
    limits = limits,
    cases = cases.of(source, variants.backend),
    figure = figure,
    verified = {},
  }
  if kernel.reference.file.path == variants.template.path then
    source:refuse({ "reference" }, "there is no way to verify: the reference is the template")
  end
  local is_opencl = variants.backend == "opencl"
  return {
    backend = is_opencl and "opencl" or nil,
    unit = unit,
    better = not declared.work and "lower" or nil,
    mode = (is_opencl or (declared.threads or 1) ~= 1) and "node" or "single",
    diagnose = diagnose,
    probe = function(config, target)
      probe(kernel, config, target)
    end,
    variant = function(config, target)
      return variants:variant(config, target)
    end,
    workload = function(config, target)
      local problem = {
        arguments = arguments.describe(arguments.read(source, config.n)),
        work = source:value("work", config.n),
        tolerance = declared.tolerance,
      }
      local timed = { metric = declared.name, fields = { problem = problem } }
      return { timed = { timed }, cpus = variants:cpus(config, target) }
    end,
    identify = function(session, target, config, deadline)
      return kernel_trial.identify(kernel, session, target, config, deadline)
    end,
    measure = function(session, target, config, deadline)
      return kernel_trial.measure(kernel, session, target, config, deadline)
    end,
  }
end

---@type Form
return { noun = "a kernel's file", schema = SCHEMA, read = read }
