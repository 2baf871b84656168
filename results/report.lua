-- results.json as people read it: report.md, and the summary in the terminal.
local summary = require("results.summary")
local tables = require("support.tables")
local template = require("generator.template")
local text = require("support.text")

local report = {}

local SUSPECT_SHARE = 0.99 -- of the peak, which no real product reaches

--- Text that stays text in Markdown, also inside a table.
---@param value any
---@return string
local function escape(value)
  return (tostring(value):gsub("%c", " "):gsub("[\\`*%[%]<>|&#~]", "\\%0"):gsub("%f[%w_]_", "\\_"))
end

--- A figure with its spread, and its basis unless it is an ordinary measurement.
---@param row Row
---@param unit? string for a finalist, which has none
---@return string
local function figure(row, unit)
  local spread = text.figure(row.spread[1]) .. " to " .. text.figure(row.spread[2])
  local basis = row.basis == "predicted"
      and (row.runs == 1 and "predicted from one sample" or "predicted, " .. spread)
    or row.provisional and "provisional: not timed again"
    or row.runs == 1 and "one run"
    or ("median of %d, %s"):format(row.runs, spread)
  return ("%s %s (%s)"):format(text.figure(row.value), unit or row.unit, basis)
end

---@param config Config
---@return string
local function hpl_shape(config)
  local format = "N = %d, NB = %d, %d x %d, layout %s"
  return format:format(config.n, config.nb, config.p, config.q, config.layout)
end

---@param row Row
---@return string
local function threads(row)
  local place = row.device and "the OpenCL device " .. row.device
    or row.command and "its own threads"
    or row.threads == 1 and "1 core"
    or row.threads .. " cores"
  local ranks = row.ranks and ("%d rank%s"):format(row.ranks, row.ranks == 1 and "" or "s")
  local format = row.mode == "star" and "each of %s on %s" or "%s on %s"
  return ranks and format:format(ranks, place) or place
end

---@param row? Row
---@param peak? Row
---@return string[] share none, unless both are there and in one precision
local function efficiency(row, peak)
  if row and peak and (row.metric == "float") == (peak.metric == "float") then
    return { ("%s %.0f%%"):format(row.benchmark:upper(), 100 * row.value / peak.value) }
  end
  return {}
end

--- The main figures, as { label, text }.
---@param find fun(benchmark: string, metric: string, mode: string): Row?
---@return string[][]
local function headlines(find)
  local lines = {}
  local function add(label, format, ...)
    lines[#lines + 1] = { label, format:format(...) }
  end
  local peak = find("fma", "double", "node") or find("fma", "float", "node")
  local gemm = find("gemm", "double", "node") or find("gemm", "float", "node")
  local hpl, emitted = find("hpl", "search", "mpi"), find("hpl", "emitted", "mpi")
  local baseline = find("hpl", "baseline", "mpi")
  if peak then
    add("FMA peak", "%s, %s, %s", figure(peak), peak.metric, threads(peak))
  end
  if gemm then
    local kernel = gemm.config.kernel == "generated" and "generated kernel" or gemm.config.kernel
    add("GEMM", "%s, %s, n = %d, %s", figure(gemm), gemm.metric, gemm.config.n, kernel)
  end
  if gemm and gemm.untried_libraries then
    add("Not tried", "these GEMM libraries: %s", table.concat(gemm.untried_libraries, ", "))
  end
  if hpl then
    add("HPL", "%s, %s", figure(hpl), hpl_shape(hpl.config))
  end
  local shares = tables.join(efficiency(gemm, peak), efficiency(hpl, peak))
  if #shares > 0 then
    local highest = math.max(gemm and gemm.value or 0, hpl and hpl.value or 0)
    local doubt = peak and highest > SUSPECT_SHARE * peak.value
    local warning = doubt and "; too good to be true, so the machine was busy: tune again" or ""
    add("Efficiency", "%s of the measured FMA peak%s", table.concat(shares, ", "), warning)
  end
  if hpl and baseline then
    local tie = hpl.tied_with_baseline and ", a tie" or ""
    add("Baseline", "%s, %s", figure(baseline), baseline.source)
    local predicted = emitted and emitted.predicted_gain
    local full = predicted and ("; %.2f x predicted at the emitted size"):format(predicted) or ""
    add("Gain", "%.2f x at N = %d%s%s", hpl.gain, hpl.config.n, tie, full)
  end
  if emitted then
    add("HPL.dat", "%s, N = %d", figure(emitted), emitted.config.n)
    local format = emitted.basis == "predicted" and "about %s (predicted); --confirm runs it"
      or "%s"
    add(
      "Full run",
      "%s of memory, " .. format,
      text.bytes(emitted.memory_bytes),
      text.duration(emitted.seconds)
    )
  end
  return lines
end

--- A row's benchmark and metric, without saying one word twice.
---@param row Row
---@return string
local function title(row)
  local is_plain = row.metric == row.benchmark or row.benchmark == "hpl" and row.metric == "search"
  return is_plain and row.benchmark or row.benchmark .. " " .. row.metric
end

--- What the owner of a benchmark file came for.
---@param row Row
---@return string[][]
local function winner_lines(row)
  local first, ties =
    row.first_trial, #tables.filter(row.finalists or {}, function(finalist)
      return finalist.tied
    end)
  local format = "%s %s (one run), with %s"
  return tables.filter({
    { "  winner", tables.describe(row.config) },
    { "  tied with", ties > 0 and ties .. " more, within the noise; see report.md" or nil },
    { "  source", row.kernel and row.kernel.file },
    { "  build", row.build },
    { "  command", row.command },
    {
      "  started at",
      first and format:format(text.figure(first.value), row.unit, tables.describe(first.config)),
    },
  }, function(line)
    return line[2]
  end)
end

--- The first row of each benchmark that the lines above leave out.
---@param results Row[]
---@return string[][]
local function other_headlines(results)
  local lines = {}
  for _, row in
    ipairs(tables.distinct(results, function(row)
      return row.benchmark .. " " .. row.backend
    end))
  do
    local is_shown = row.backend == "c" and tables.index({ "fma", "gemm", "hpl" }, row.benchmark)
    if not tables.index(summary.ORDER, row.benchmark) then
      lines = tables.join(lines, { { row.benchmark, figure(row) } }, winner_lines(row))
    elseif not is_shown or row.mode == "single" or row.mode == "star" then
      local remark = row.remarks and "; outside the official rules, see report.md" or ""
      local metric = title(row) ~= row.benchmark and row.metric .. ", " or ""
      local line = ("%s, %s%s%s"):format(figure(row), metric, threads(row), remark)
      lines[#lines + 1] = { row.benchmark, line }
    end
  end
  return lines
end

---@param name string
---@param document Document
---@param more? table
---@return string
local function render(name, document, more)
  local function find(benchmark, metric, mode)
    return tables.filter(document.results, function(row)
      local is_named = row.benchmark == benchmark and row.metric == metric
      return is_named and row.mode == mode and row.backend == "c"
    end)[1]
  end
  return template.render(
    name,
    tables.merge(document, more or {}, {
      headlines = tables.join(headlines(find), other_headlines(document.results)),
      find = find,
      escape = escape,
      figure = figure,
      threads = threads,
      title = title,
      tables = tables,
      text = text,
    })
  )
end

---@param document Document
---@return string
function report.markdown(document)
  return render("report/report.md.in", document)
end

---@param document Document
---@param folder string
---@return string
function report.terminal(document, folder)
  return render("report/terminal.txt.in", document, { folder = folder })
end

--- Every row, with its configuration.
---@param document Document
---@return string
function report.rows(document)
  return render("report/rows.txt.in", document)
end

return report
