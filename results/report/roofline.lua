-- The benchmarks under the roof of one node: its measured peak rate and memory bandwidth.
local blocks = require("results.blocks")
local statistics = require("support.statistics")
local tables = require("support.tables")
local text = require("support.text")
local wording = require("results.wording")

local REMEDY = "`flopsmith tune %s` adds it, with this folder as its `--out`."
local MARGIN = 1.5 -- The roof reaches beyond the outermost point by this factor.

--- What a benchmark adds to the roofline: a side of the roof, a point, or both.
---@class RooflinePart
---@field fields table<string, string> They pick its row.
---@field roof? "flat"|"slope" The side that its figure gives.
---@field intensity? fun(row: Row): number The flops for each byte that must move.
---@field rule? string How those are counted.
---@field order? number Its place among the points.
---@field name? string Of its point; the benchmark's title, unless given.
---@field flops_per_unit? number Where its figure does not count flops.

--- A side of the roof. Its value is nil where it was not measured.
---@class RoofSide
---@field benchmark ReportedBenchmark
---@field value? number

---@param rows Row[]
---@param benchmark ReportedBenchmark
---@return Row?
local function row_of(rows, benchmark)
  return wording.find(rows, tables.merge(benchmark.roofline.fields, { benchmark = benchmark.name }))
end

---@param rows Row[]
---@param benchmarks ReportedBenchmark[]
---@param roof "flat"|"slope"
---@return RoofSide
local function side_of(rows, benchmarks, roof)
  local benchmark = assert(tables.find(benchmarks, function(each)
    return each.roofline.roof == roof
  end))
  return { benchmark = benchmark, value = (row_of(rows, benchmark) or {}).value }
end

--- Rows of several nodes count with the share of one, where the nodes are alike.
---@param rows Row[]
---@param benchmarks ReportedBenchmark[]
---@return PlotPoint[]
local function points_of(rows, benchmarks)
  return tables.map(benchmarks, function(benchmark)
    local part, row = assert(benchmark.roofline), row_of(rows, benchmark)
    if not (row and part.intensity) or row.gpus or #tables.keys(row.node_kinds or {}) > 1 then
      return nil
    end
    local nodes = row.nodes or 1
    local rate = row.value * (part.flops_per_unit or 1) / nodes
    local label = (part.name or benchmark.title) .. (nodes > 1 and ", a node" or "")
    return { part.intensity(row), rate, label = label, rule = part.rule }
  end)
end

---@param flat RoofSide
---@param slope RoofSide
---@param points PlotPoint[]
---@return string
local function caption(flat, slope, points)
  local of_flat, of_slope = flat.benchmark, slope.benchmark
  local on_flat = flat.value
      and ("The roof is the measured %s, %s GFLOP/s."):format(
        of_flat.title,
        text.figure(flat.value)
      )
    or "The flat roof is missing: " .. REMEDY:format(of_flat.name)
  local source = table.concat({ of_slope.title, of_slope.roofline.name }, " ")
  local missing = "The slope is missing, as %s was not run on all cores: " .. REMEDY
  local on_slope = slope.value
      and ("The slope is %s, %s GB/s."):format(source, text.figure(slope.value))
    or missing:format(of_slope.title, of_slope.name)
  local format = "%s %s Rates are measured, in double. Intensities are *derived*: %s."
  return format:format(on_flat, on_slope, table.concat(tables.field(points, "rule"), "; "))
end

---@param points PlotPoint[]
---@param peak number infinite where it is not known, as is the next
---@param bandwidth number
---@return PlotPoint[]
local function roof_line(points, peak, bandwidth)
  local ridge = peak / bandwidth
  local corners = { ridge > 0 and ridge < math.huge and ridge or nil }
  local least, most = table.unpack(statistics.spread(tables.join(tables.field(points, 1), corners)))
  local from = 10.0 ^ math.floor(math.log(least / MARGIN, 10))
  local to = 10.0 ^ math.ceil(math.log(most * MARGIN, 10))
  return tables.map(tables.join({ from }, corners, { to }), function(intensity)
    return { intensity, math.min(peak, bandwidth * intensity) }
  end)
end

---@param rows Row[] of one back end
---@param benchmarks ReportedBenchmark[] those that have a part in it
---@return Block[]
local function roofline(rows, benchmarks)
  local points = points_of(rows, benchmarks)
  local flat, slope = side_of(rows, benchmarks, "flat"), side_of(rows, benchmarks, "slope")
  local peak, speed = flat.value, slope.value
  if not points[1] or not peak and #points == 1 and speed then
    return {}
  elseif not (peak or speed) then
    local names = flat.benchmark.name .. " " .. slope.benchmark.name
    return { blocks.paragraph(blocks.text("No roof was measured: " .. REMEDY, names)) }
  end
  local flops, bandwidth = peak or math.huge, speed or math.huge
  local figures = tables.map(points, function(point)
    local share = point[2] / math.min(flops, bandwidth * point[1])
    return { point.label, text.figure(point[2]), text.figure(point[1]), wording.percent(share) }
  end)
  local roof = peak and speed and "of the roof" or peak and "of the peak" or "of the slope"
  local columns = tables.map({ "GFLOP/s", "flop/byte", roof }, blocks.numeric)
  return {
    blocks.picture({
      form = "plot",
      title = rows[1].device or "One node",
      caption = blocks.text(caption(flat, slope, points)),
      data = {
        x = { title = "flop/byte (derived)", is_log = true },
        y = { title = "GFLOP/s", is_log = true },
        lines = { roof_line(points, flops, bandwidth) },
        marks = points,
      },
      table = blocks.table(tables.join({ "kernel" }, columns), figures),
      shows_table = true,
    }),
  }
end

--- Each back end has a roofline of its own.
---@param results Row[]
---@param reporter Reporter
---@return Block[]
return function(results, reporter)
  local benchmarks = tables.filter(reporter.benchmarks, function(benchmark)
    return benchmark.roofline
  end)
  benchmarks = tables.ranked(benchmarks, function(benchmark)
    return -(benchmark.roofline.order or 0)
  end)
  local content = {}
  for _, backend in ipairs(reporter.backends) do
    local rows = tables.filter(results, function(row)
      return row.backend == backend.name and not backend.is_design
    end)
    content = tables.join(content, roofline(rows, benchmarks))
  end
  return blocks.section("Roofline", content)
end
