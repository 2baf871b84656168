-- The main figures of a tune, as labels and texts: for the terminal, and the top of a report.
local fpga = require("results.fpga")
local host_ranges = require("support.host_ranges")
local summary = require("results.summary")
local tables = require("support.tables")
local text = require("support.text")
local wording = require("results.wording")

local figure, threads, title = wording.figure, wording.threads, wording.title

local headlines = {}

local SUSPECT_SHARE = 0.99 -- of the peak, which no real product reaches

--- The rows of the C back end that the answer is made of. Any may be missing.
---@class MainRows
---@field peak? Row
---@field gemm? Row
---@field hpl? Row
---@field emitted? Row
---@field baseline? Row

---@param results Row[]
---@return MainRows
function headlines.main_rows(results)
  local function find(benchmark, metric, mode)
    local fields = { backend = "c", benchmark = benchmark, metric = metric, mode = mode }
    return wording.find(results, fields)
  end
  return {
    peak = find("fma", "double", "node") or find("fma", "float", "node"),
    gemm = find("gemm", "double", "node") or find("gemm", "float", "node"),
    hpl = find("hpl", "search", "mpi"),
    emitted = find("hpl", "emitted", "mpi"),
    baseline = find("hpl", "baseline", "mpi"),
  }
end

--- Nil unless both are there, in one precision, and the ceiling of all the row's nodes is known.
---@param row? Row
---@param ceiling? Row of one node
---@return number?
function headlines.share(row, ceiling)
  if
    not (row and ceiling)
    or row.gpus
    or (row.metric == "float") ~= (ceiling.metric == "float")
  then
    return nil
  elseif (row.nodes or 1) == 1 then
    return row.value / ceiling.value
  elseif ceiling.benchmark == "fma" then
    return row.peak and row.value / row.peak
  end
  return #tables.keys(row.node_kinds or {}) == 1 and row.value / (row.nodes * ceiling.value) or nil
end

--- What to say of a share of the peak that cannot be.
---@param share number
---@return string
function headlines.doubt(share)
  return share > SUSPECT_SHARE and "; too good to be true, so the machine was busy: tune again"
    or ""
end

--- HPL is made of such products, so it cannot be faster.
---@param share number of the GEMM rate
---@return string
function headlines.doubt_of_gemm(share)
  return share > 1 and "; so GEMM's figure is too low: tune gemm again" or ""
end

---@param config Config
---@return string
local function hpl_shape(config)
  local format = "N = %d, NB = %d, %d x %d, layout %s"
  return format:format(config.n, config.nb, config.p, config.q, config.layout)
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

---@param main MainRows
---@return string?
local function efficiency(main)
  local words, most = {}, 0
  for _, row in ipairs(tables.join({ main.gemm }, { main.hpl })) do
    local share = headlines.share(row, main.peak)
    words[#words + 1] = share and ("%s %.0f%%"):format(row.benchmark:upper(), 100 * share)
    most = math.max(most, share or 0)
  end
  return words[1]
    and table.concat(words, ", ") .. " of the measured FMA peak" .. headlines.doubt(most)
end

---@param main MainRows
---@return string[][]
local function main_lines(main)
  local lines = {}
  local function add(label, format, ...)
    lines[#lines + 1] = { label, format:format(...) }
  end
  local peak, gemm, hpl = main.peak, main.gemm, main.hpl
  local emitted, baseline = main.emitted, main.baseline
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
  local of_peak, of_gemm = efficiency(main), headlines.share(hpl, gemm)
  if of_peak then
    add("Efficiency", "%s", of_peak)
  end
  if of_gemm then
    local doubt = headlines.doubt_of_gemm(of_gemm)
    add("HPL / GEMM", "HPL reaches %.0f%% of the measured GEMM rate%s", 100 * of_gemm, doubt)
  end
  if hpl and hpl.per_watt then
    add("Energy", "%s GFLOP/s per watt of the CPU packages and DRAM", text.figure(hpl.per_watt))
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
local function other_lines(results)
  local lines = {}
  for _, row in ipairs(wording.first_rows(results)) do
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

---@param document Document
---@return string[][] lines each a label and a text
function headlines.of(document)
  return tables.join(
    node_lines(document.cluster),
    main_lines(headlines.main_rows(document.results)),
    other_lines(document.results)
  )
end

return headlines
