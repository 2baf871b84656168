-- What a kernel benchmark's search leaves: rows, and the winner's source.
local host = require("host")
local kernel_problem = require("search.engine.kernel_problem")
local provenance = require("search.engine.provenance")
local rows = require("search.engine.rows")
local statistics = require("support.statistics")
local tables = require("support.tables")
local with_energy = require("search.engine.energy")
local workloads = require("search.engine.workload")

local kernel_results = {}

--- The worst of the runs' validations, and the median of each of their facts.
---@param runs Trial[]
---@return table fields
local function evidence(runs)
  local details = tables.field(runs, "details")
  local checks = tables.join(table.unpack(tables.field(details, "validations")))
  local fields, facts = { validations = workloads.worst(checks) }, tables.field(details, "facts")
  for name in pairs(facts[1] or {}) do
    fields[name] = not name:find("^watts_%d+$") and statistics.median(tables.field(facts, name))
      or nil
  end
  return fields
end

--- The nodes, threads and ranks that a workload has.
---@param workload Workload
---@param target Target
---@return {nodes: integer, threads: integer, ranks: integer?}
function kernel_results.extent(workload, target)
  local ranks, under_mpi = workloads.placement(workload, target)
  local nodes = workload.nodes or target.nodes
  return {
    nodes = nodes,
    threads = nodes * #tables.join(table.unpack(tables.field(ranks, "cpus"))),
    ranks = under_mpi and nodes * #ranks or nil,
  }
end

---@param benchmark KernelBenchmark
---@param target Target
---@param winner Standing
---@return Row[]
function kernel_results.rows(benchmark, target, winner)
  local workload, list = benchmark.workload(winner.config, target), {}
  local extent = kernel_results.extent(workload, target)
  local nodes, remarks = extent.nodes, tables.join(workload.remarks or {})
  if target.ranks and nodes < target.all_nodes then
    table.insert(remarks, ("its ranks ran on %d of the %d nodes"):format(nodes, target.all_nodes))
  end
  local shared =
    tables.merge(evidence(winner.runs), kernel_problem.subject(benchmark, target.goal), extent, {
      device = target.device and target.device.name,
      config = winner.config,
      provisional = winner.provisional,
      remarks = remarks[1] and remarks,
    })
  for index, figure in ipairs(workload.timed) do
    local values = tables.map(winner.runs, function(run)
      return run.details.rates[index]
    end)
    local own =
      { metric = figure.metric, unit = figure.unit, better = figure.better, shape = figure.shape }
    local readings = tables.map(winner.runs, function(run)
      local watts = (run.details.facts or {})["watts_" .. index]
      return watts and { watts = watts }
    end)
    local row = rows.measured(tables.merge(shared, own, figure.fields or {}), values)
    list[index] = with_energy(row, readings)
  end
  return benchmark.fold_rows and benchmark.fold_rows(list) or list
end

--- The text that a variant's file has, if it has one.
---@param variant Variant
---@return string?
function kernel_results.source(variant)
  return variant.opencl
    or variant.file and variant.file.text
    or variant.recipe and variant.recipe.source
end

---@param session Session
---@param benchmark KernelBenchmark
---@param goal Goal
---@param variant Variant
---@param is_headline boolean
---@return table? kernel
local function write_variant(session, benchmark, goal, variant, is_headline)
  local folder, recipe = session.store.folder, variant.recipe
  ---@cast folder -nil
  local subject = kernel_problem.subject(benchmark, goal)
  local name = table.concat(tables.distinct({ benchmark.name, subject.metric, goal.mode }), "-")
  local text, device = kernel_results.source(variant), variant.opencl and session.platform.device
  if text and not recipe then
    local file = "kernels/" .. name .. (variant.file and "-" .. variant.file.name or ".cl")
    folder:write(file, text)
    local compiler = device and device.platform .. " " .. device.driver
    return {
      file = file,
      sha256 = host.sha256(text),
      compiler = compiler,
      options = variant.options,
    }
  end
  local built = recipe and session.runner.cache:build({ recipe }, session.last_chance)[1]
  if not (recipe and built and built.path) then
    return nil
  end
  local library = is_headline and benchmark.library or nil
  if library then
    folder:install(library, built.path)
  end
  return tables.merge(provenance.write_kernel(folder, name, recipe), { library = library })
end

--- Writes the best generated variant. It is the winner, unless a library beat them all.
---@param session Session
---@param benchmark KernelBenchmark
---@param target Target
---@param found Found
---@param is_headline boolean
---@return table fields for the first row
function kernel_results.write_kernel(session, benchmark, target, found, is_headline)
  for _, candidate in ipairs(tables.join(found.standings, found.passed)) do
    local variant = benchmark.variant(candidate.config, target)
    local kernel = write_variant(session, benchmark, target.goal, variant, is_headline)
    if kernel then
      return { kernel = tables.merge(kernel, { config = candidate.config }) }
    elseif not next(variant) then
      break
    end
  end
  return {}
end

return kernel_results
