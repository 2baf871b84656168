-- One trial of a user's kernel: build it, verify it on every case, and time it on the first.
local arguments = require("search.benchmarks.user.arguments")
local code = require("search.benchmarks.user.code")
local dependencies = require("generator.dependencies")
local figures = require("search.benchmarks.user.figures")
local files = require("support.files")
local host = require("host")
local json = require("support.json")
local recipes = require("search.benchmarks.user.recipes")
local statistics = require("support.statistics")
local tables = require("support.tables")
local worker = require("search.benchmarks.user.worker")
local workloads = require("search.engine.workload")

local kernel_trial = {}

---@class Kernel
---@field source Source
---@field entry string
---@field variants Variants
---@field reference Reference
---@field limits UserLimits
---@field cases fun(config: Config, target: Target): Case[]
---@field figure fun(seconds: number, n: integer): number
---@field verified table<string, Validation[]> of the configurations that have passed every case

--- An OpenCL driver compiles within the trial.
local START_SECONDS = { c = 2, opencl = 20 }
local SPARE_BYTES = { c = 1 << 30, opencl = 4 << 30 }

--- Of the arrays: the worker's own three, and room for the kernel's.
local COPIES = 8

local TIMED_CALLS = 4 -- of a slow kernel

---@param kernel Kernel
---@param machine Machine
---@param cases Case[]
---@return number
function kernel_trial.memory_bytes(kernel, machine, cases)
  local largest =
    math.max(table.unpack(tables.map(tables.field(cases, "arguments"), arguments.bytes)))
  return kernel.limits:memory_bytes(
    machine,
    SPARE_BYTES[kernel.variants.backend] + COPIES * largest
  )
end

--- A build, or for OpenCL what the worker builds from.
---@class UserBuilt: Built
---@field dependencies string[]
---@field options? string
---@field code? string all that can bear on an OpenCL program

--- Drivers split their options at spaces, and do not agree on quotes. So such a path is given by a
--- link in the folder where the worker runs.
---@param runner Runner
---@param option string
---@return string
local function without_spaces(runner, option)
  local name, path = option:match("^(%-?%a*)(/.*)")
  if not (path and path:find("[%s\"'\\]")) then
    return option
  end
  local link = "link-" .. host.sha256(path):sub(1, 16)
  if not files.kind(runner.scratch .. "/" .. link) then
    runner:execute({ argv = { "ln", "-s", path, link }, cwd = runner.scratch })
  end
  return name .. link
end

---@param kernel Kernel
---@param runner Runner
---@param variant Variant
---@return UserBuilt
local function stored(kernel, runner, variant)
  local text, options = variant.opencl or "", variant.options or {}
  local headers = recipes.headers(kernel.source, text, options)
  local included = table.concat(tables.map(headers, files.read), "\n")
  -- Some drivers keep their builds by source and options alone.
  local mark = headers[1] and "-DFLOPSMITH_HEADERS_" .. host.sha256(included):sub(1, 16)
  local words = tables.map(options, function(option)
    return without_spaces(runner, option)
  end)
  return {
    status = "ok",
    path = runner.cache:store(text, ".cl"),
    dependencies = headers,
    options = table.concat(tables.join(words, { mark }), " "),
    code = code.of_opencl(text, options, included),
  }
end

--- A template that reads n makes another source at each size.
---@param kernel Kernel
---@param runner Runner
---@param target Target
---@param configs Config[]
---@param deadline number
---@return UserBuilt[]
local function build(kernel, runner, target, configs, deadline)
  local variants = tables.map(configs, function(config)
    return kernel.variants:variant(config, target)
  end)
  local list = runner.cache:build(tables.field(variants, "recipe"), deadline)
  for index, variant in ipairs(variants) do
    list[index] = variant.recipe
        and tables.merge(list[index], { dependencies = runner.cache:dependencies(variant.recipe) })
      or stored(kernel, runner, variant)
  end
  return list
end

---@param config Config
---@param cases Case[]
---@return Config[]
local function at_sizes(config, cases)
  return tables.map(cases, function(case)
    return tables.merge(config, { n = case.n })
  end)
end

--- A variant is its machine code and its launch, at every size at which it is verified.
---@param kernel Kernel
---@param session Session
---@param target Target
---@param config Config
---@param deadline number
---@return Identity? identity nil when the time ran out
function kernel_trial.identify(kernel, session, target, config, deadline)
  local cases = kernel.cases(config, target)
  if not kernel.reference:build(session, cases[1], deadline) then
    return nil
  end
  local configs, paths, has_failed = at_sizes(config, cases), {}, false
  local parts = { #kernel.variants:cpus(config, target) } ---@type any[]
  for index, built in ipairs(build(kernel, session.runner, target, configs, deadline)) do
    if built.status == "cut" then
      return nil
    end
    paths, has_failed = tables.join(paths, built.dependencies), has_failed or not built.path
    local program = host.sha256(built.code or built.path and files.read(built.path) or "")
    table.insert(parts, { cases[index].n, program, kernel.variants:grid(configs[index], target) })
  end
  local inputs = kernel.reference.inputs .. dependencies.digest(tables.distinct(paths))
  return {
    name = not has_failed and host.sha256(json.encode(parts)):sub(1, 32) or nil,
    inputs = host.sha256(inputs):sub(1, 16),
    is_built = kernel.variants.backend == "c",
  }
end

--- Adds each case's kernel and work sizes.
---@param kernel Kernel
---@param runner Runner
---@param target Target
---@param config Config
---@param runs Run[]
---@param deadline number
---@return Run[][]? groups each has one kernel, and so one process
---@return Measurement? failure
local function grouped(kernel, runner, target, config, runs, deadline)
  local groups, configs, last = {}, at_sizes(config, runs), {}
  for index, built in ipairs(build(kernel, runner, target, configs, deadline)) do
    if built.status ~= "ok" then
      local place = index > 1 and ("at n = %d: "):format(runs[index].n) or ""
      return nil, { status = built.status, log = place .. (built.log or "") }
    elseif last.kernel ~= built.path or last.options ~= built.options then
      groups[#groups + 1] = {}
    end
    local grid = kernel.variants:grid(configs[index], target)
    last = { kernel = built.path, options = built.options }
    table.insert(groups[#groups], tables.merge(runs[index], grid, last))
  end
  return groups
end

---@param answer Answer
---@param n integer the timed size
---@return Measurement
local function failed(answer, n)
  local run = answer.run
  local place = answer.status == "compile" and ""
    or run.is_timed and ("at n = %d: "):format(n)
    or run.draw > 0 and ("right once, but not on other inputs at n = %d: "):format(run.n)
    or ("right at n = %d, but not at n = %d: "):format(n, run.n)
  local where = { n = run.n, draw = run.draw }
  local details = answer.difference and { difference = tables.merge(answer.difference, where) }
  return { status = answer.status, log = place .. answer.log, details = details }
end

---@param kernel Kernel
---@param config Config
---@param samples number[] seconds
---@param validations Validation[]
---@return Measurement
local function passed(kernel, config, samples, validations)
  local least = statistics.spread(samples)[1]
  if least <= 0 then
    return { status = "wrong", log = "a call took no time by the device's clock" }
  end
  local result = figures.measurement(kernel.figure(statistics.median(samples), config.n))
  if result.status == "ok" then
    result.details.validations = workloads.worst(validations)
    kernel.verified[tables.describe(config)] = result.details.validations
    -- A disturbance only ever slows a sample, so the search ranks by the best.
    result.score = figures.measurement(kernel.figure(least, config.n)).value
  end
  return result
end

---@param kernel Kernel
---@param session Session
---@param target Target
---@param cases Case[]
---@param limits {deadline: number, memory: number}
---@return Run[]? runs nil when the time ran out
---@return number? seconds that the reference would take in a variant's place
local function with_results(kernel, session, target, cases, limits)
  local runs, expected = {}, 0
  for index, case in ipairs(cases) do
    local run, seconds = kernel.reference:prepare(session, target, case, limits)
    if not run then
      return nil
    end
    runs[index], expected = run, expected + seconds * (case.is_timed and TIMED_CALLS or 1)
  end
  return runs, expected
end

--- A configuration that is timed again is verified again, but only at the timed size.
---@param kernel Kernel
---@param session Session
---@param target Target
---@param config Config
---@param deadline number
---@return Measurement
function kernel_trial.measure(kernel, session, target, config, deadline)
  local backend, earlier = kernel.variants.backend, kernel.verified[tables.describe(config)]
  local cases = tables.first(kernel.cases(config, target), earlier and 1 or math.maxinteger)
  local bounds =
    { deadline = deadline, memory = kernel_trial.memory_bytes(kernel, target.machine, cases) }
  local runs, expected = with_results(kernel, session, target, cases, bounds)
  if not runs then
    return { status = "cut" }
  end
  local groups, unbuilt = grouped(kernel, session.runner, target, config, runs, deadline)
  if not groups then
    return unbuilt --[[@as Measurement]]
  end
  local job = {
    program = "user-" .. backend,
    cpus = kernel.variants:cpus(config, target),
    words = {
      reference = kernel.reference.library,
      entry = kernel.entry,
      tolerance = kernel.source.declared.tolerance,
    },
    limits = tables.merge(
      bounds,
      kernel.limits:of_variant(session, START_SECONDS[backend], expected, deadline)
    ),
  }
  local samples, validations, longest = nil, earlier or {}, 0
  for _, group in ipairs(groups) do
    local answer = worker.run(session, target, tables.merge(job, { runs = group }))
    if answer.status ~= "ok" then
      return failed(answer, config.n)
    end
    samples, longest = samples or answer.samples, math.max(longest, answer.seconds)
    validations = tables.join(validations, answer.validations)
  end
  kernel.limits:passed(longest)
  return passed(kernel, config, samples --[[@as number[] ]], validations)
end

return kernel_trial
