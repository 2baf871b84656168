-- The benchmarks under the roof of one node: its measured FMA peak, and its STREAM Triad.
local blocks = require("results.blocks")
local statistics = require("support.statistics")
local tables = require("support.tables")
local text = require("support.text")
local wording = require("results.wording")

local TRIAD_INTENSITY = 2 / 24
local REMEDY = "`flopsmith tune %s` adds it, with this folder as its `--out`."
local MARGIN = 1.5 -- by which the roof reaches beyond the outermost point

--- A and B are read once, and C is read and written once.
---@param row Row
---@return number
local function product_intensity(row)
  local m, n, k = table.unpack(row.shape)
  return 2.0 * m * n * k / (8.0 * m * k + 8.0 * k * n + 16.0 * m * n)
end

--- Each has flops for a byte that must move, and the rule of that count.
local KERNELS = {
  {
    name = "Triad",
    fields = { benchmark = "stream", metric = "triad", mode = "node" },
    rule = "Triad does 2 flops for 24 bytes",
    flops_per_unit = TRIAD_INTENSITY,
    intensity = function()
      return TRIAD_INTENSITY
    end,
  },
  {
    name = "FFT",
    fields = { benchmark = "fft", metric = "double", mode = "node" },
    rule = "FFT does 5 log2 n flops for 32 bytes",
    intensity = function(row)
      return 5 * math.log(row.shape[1], 2) / 32
    end,
  },
  {
    name = "HPL",
    fields = { benchmark = "hpl", metric = "search" },
    rule = "an update of HPL does 2 NB flops for 16 bytes",
    intensity = function(row)
      return row.config.nb / 8
    end,
  },
  {
    name = "GEMM",
    fields = { benchmark = "gemm", metric = "double", mode = "node" },
    rule = "GEMM reads each matrix once, and writes C",
    intensity = product_intensity,
  },
}

--- Rows of several nodes count with the share of one, where the nodes are alike.
---@param rows Row[] of one back end
---@return PlotPoint[]
local function points_of(rows)
  return tables.map(KERNELS, function(kernel)
    local row = wording.find(rows, kernel.fields)
    if not row or row.gpus or #tables.keys(row.node_kinds or {}) > 1 then
      return nil
    end
    local nodes = row.nodes or 1
    local rate = row.value * (kernel.flops_per_unit or 1) / nodes
    local label = kernel.name .. (nodes > 1 and ", a node" or "")
    return { kernel.intensity(row), rate, label = label, rule = kernel.rule }
  end)
end

---@param peak? Row
---@param triad? Row
---@param points PlotPoint[]
---@return string
local function caption(peak, triad, points)
  local roof = peak
      and ("The roof is the measured FMA peak, %s GFLOP/s."):format(text.figure(peak.value))
    or "The flat roof is missing: " .. REMEDY:format("fma")
  local slope = triad and ("The slope is STREAM Triad, %s GB/s."):format(text.figure(triad.value))
    or "The slope is missing, as STREAM was not run on all cores: " .. REMEDY:format("stream")
  local format = "%s %s Rates are measured, in double. Intensities are *derived*: %s."
  return format:format(roof, slope, table.concat(tables.field(points, "rule"), "; "))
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
---@return Block[]
local function roofline(rows)
  local points = points_of(rows)
  local peak = wording.find(rows, { benchmark = "fma", metric = "double", mode = "node" })
  local triad = wording.find(rows, KERNELS[1].fields)
  if not points[1] or not peak and #points == 1 and triad then
    return {}
  elseif not (peak or triad) then
    local words = "No roof was measured: " .. REMEDY:format("fma stream")
    return { blocks.paragraph(blocks.text(words)) }
  end
  local flops, bandwidth = peak and peak.value or math.huge, triad and triad.value or math.huge
  local figures = tables.map(points, function(point)
    local share = point[2] / math.min(flops, bandwidth * point[1])
    return { point.label, text.figure(point[2]), text.figure(point[1]), wording.percent(share) }
  end)
  local roof = peak and triad and "of the roof" or peak and "of the peak" or "of the slope"
  local columns = tables.map({ "GFLOP/s", "flop/byte", roof }, blocks.numeric)
  return {
    blocks.picture({
      form = "plot",
      title = rows[1].device or "One node",
      caption = blocks.text(caption(peak, triad, points)),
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

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local content = {}
  for _, backend in ipairs({ "c", "opencl" }) do
    local rows = tables.filter(evidence.document.results, function(row)
      return row.backend == backend
    end)
    content = tables.join(content, roofline(rows))
  end
  return blocks.section("Roofline", content)
end
