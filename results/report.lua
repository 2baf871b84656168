-- results.json as people read it: report.md, and the summary in the terminal.
local host_ranges = require("support.host_ranges")
local screen_figures = require("results.screen_figures")
local fpga = require("results.fpga")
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

report.escape = escape

--- A figure with its spread, and its basis unless it is an ordinary measurement.
---@param row Row
---@param unit? string for a finalist, which has none
---@return string
local function figure(row, unit)
  if row.board then
    return fpga.figure(row)
  end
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
  if row.board then
    return fpga.place(row)
  end
  local place = row.device and "the OpenCL device " .. row.device
    or row.command and "its own threads"
    or row.gpus and row.gpus .. (row.gpus == 1 and " GPU" or " GPUs")
    or row.config.smt == 1 and row.threads .. " hardware threads"
    or row.threads == 1 and "1 core"
    or row.threads .. " cores"
  place = (row.nodes or 1) > 1 and ("%s of %d nodes"):format(place, row.nodes) or place
  local ranks = row.ranks and ("%d rank%s"):format(row.ranks, row.ranks == 1 and "" or "s")
  local format = row.mode == "star" and "each of %s on %s" or "%s on %s"
  return ranks and format:format(ranks, place) or place
end

--- Nil unless both are there, in one precision, and the peak of all the row's nodes is known.
---@param row? Row
---@param peak? Row of one node
---@return {name: string, value: number}?
local function efficiency(row, peak)
  if not (row and peak) or row.gpus or (row.metric == "float") ~= (peak.metric == "float") then
    return nil
  end
  local ceiling = (row.nodes or 1) == 1 and peak.value or row.peak
  return ceiling and { name = row.benchmark:upper(), value = row.value / ceiling }
end

--- The nodes of a tune in an allocation, as { label, text }.
---@param cluster? Roster
---@return string[][]
local function node_lines(cluster)
  if not cluster then
    return {}
  end
  local kinds = cluster.kinds[2] and (", of %d kinds"):format(#cluster.kinds) or ""
  local which = cluster.kinds[2] and "one node of the first kind" or "one node"
  local line = ("%d of %s%s"):format(cluster.nodes, cluster.name, kinds)
    .. (cluster.nodes > 1 and "; a figure is of " .. which .. " unless it says more" or "")
  local hosts = host_ranges.compress(tables.field(cluster.left_out, "host"))
  local left_out = hosts[1] and { "Left out", table.concat(hosts, ",") .. "; report.md says why" }
  return { { "Nodes", line }, left_out }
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
    local is_wide = (hpl.nodes or 1) > 1 or hpl.gpus or hpl.config.smt == 1
    add(
      "HPL",
      "%s, %s%s",
      figure(hpl),
      hpl_shape(hpl.config),
      is_wide and ", " .. threads(hpl) or ""
    )
  end
  local shares = tables.join({ efficiency(gemm, peak) }, { efficiency(hpl, peak) })
  if #shares > 0 then
    local doubt = math.max(table.unpack(tables.field(shares, "value"))) > SUSPECT_SHARE
    local words = tables.map(shares, function(share)
      return ("%s %.0f%%"):format(share.name, 100 * share.value)
    end)
    local warning = doubt and "; too good to be true, so the machine was busy: tune again" or ""
    add("Efficiency", "%s of the measured FMA peak%s", table.concat(words, ", "), warning)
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
      "%s of memory%s, " .. format,
      text.bytes(emitted.memory_bytes),
      (emitted.nodes or 1) > 1 and " on each node" or "",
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
    if row.board then
      lines = tables.join(lines, fpga.lines(row))
    elseif not tables.index(summary.ORDER, row.benchmark) then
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
      headlines = tables.join(
        node_lines(document.cluster),
        headlines(find),
        other_headlines(document.results)
      ),
      cluster = document.cluster or false,
      host_ranges = host_ranges,
      screen_figures = screen_figures,
      find = find,
      escape = escape,
      figure = figure,
      fpga = fpga,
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
