-- results.json as the terminal shows it.
local confirmations = require("results.confirmations")
local fpga = require("results.fpga")
local headlines = require("results.headlines")
local host_ranges = require("support.host_ranges")
local summary = require("results.summary")
local tables = require("support.tables")
local template = require("generator.template")
local text = require("support.text")
local wording = require("results.wording")

local figure, threads = wording.figure, wording.threads

local terminal = {}

---@alias Line string[] a label and a text

---@param label string
---@param format string
---@param ... any
---@return Line
local function line(label, format, ...)
  return { label, format:format(...) }
end

---@param cluster? Roster
---@return Line[]
local function node_lines(cluster)
  if not cluster then
    return {}
  end
  local kinds = cluster.kinds[2] and (", of %d kinds"):format(#cluster.kinds) or ""
  local which = cluster.kinds[2] and "one node of the first kind" or "one node"
  local scope = cluster.nodes > 1 and "; a figure is of " .. which .. " unless it says more" or ""
  local hosts = host_ranges.compress(tables.field(cluster.left_out, "host"))
  return {
    line("Nodes", "%d of %s%s%s", cluster.nodes, cluster.name, kinds, scope),
    hosts[1] and line("Left out", "%s; report.md says why", table.concat(hosts, ",")),
  }
end

---@param main MainRows
---@return Line[]
local function rate_lines(main)
  local lines, peak, gemm, hpl = {}, main.peak, main.gemm, main.hpl
  lines[1] = peak and line("FMA peak", "%s, %s, %s", figure(peak), peak.metric, threads(peak))
  if gemm then
    local libraries = gemm.untried_libraries and table.concat(gemm.untried_libraries, ", ")
    lines[#lines + 1] = line("GEMM", "%s, %s, %s", figure(gemm), gemm.metric, wording.product(gemm))
    lines[#lines + 1] = libraries and line("Not tried", "these GEMM libraries: %s", libraries)
  end
  if hpl then
    local is_wide = (hpl.nodes or 1) > 1 or hpl.gpus or hpl.config.smt == 1
    local place = is_wide and ", " .. threads(hpl) or ""
    lines[#lines + 1] = line("HPL", "%s, %s%s", figure(hpl), wording.hpl_shape(hpl.config), place)
  end
  return lines
end

---@param main MainRows
---@return Line[]
local function efficiency_lines(main)
  local lines, rated = {}, main.rated
  local name = rated == main.hpl and "HPL" or "full HPL"
  local gemm, gemm_doubt = headlines.share(main.gemm, main.peak)
  local hpl, hpl_doubt = headlines.share(rated, main.peak)
  local of_gemm, doubt = headlines.share(rated, main.gemm)
  if gemm or hpl then
    local shares = tables.join({ gemm and "GEMM " .. gemm }, { hpl and name .. " " .. hpl })
    local words = table.concat(shares, ", ") .. " of the measured FMA peak"
    lines[1] = { "Efficiency", table.concat({ words, gemm_doubt or hpl_doubt }, "; ") }
  end
  if of_gemm then
    local words = ("%s reaches %s of the measured GEMM rate"):format(name, of_gemm)
    lines[#lines + 1] = { "HPL / GEMM", table.concat({ words, doubt }, "; ") }
  end
  if rated and rated.per_watt then
    local format = "%s GFLOP/s per watt of the CPU packages and DRAM"
    lines[#lines + 1] = line("Energy", format, text.figure(rated.per_watt))
  end
  return lines
end

---@param main MainRows
---@return Line[]
local function baseline_lines(main)
  local hpl, baseline, predicted = main.hpl, main.baseline, (main.emitted or {}).predicted_gain
  if not (hpl and baseline) then
    return {}
  end
  local tie = hpl.tied_with_baseline and ", a tie" or ""
  local full = predicted and ("; %.2f x predicted at the emitted size"):format(predicted) or ""
  return {
    line("Baseline", "%s, %s", figure(baseline), baseline.source),
    line("Gain", "%.2f x at N = %d%s%s", hpl.gain, hpl.config.n, tie, full),
  }
end

---@param emitted? Row
---@return Line[]
local function emitted_lines(emitted)
  if not emitted then
    return {}
  end
  local rate = line("HPL.dat", "%s, N = %d", figure(emitted), emitted.config.n)
  local cost = wording.memory(emitted) .. ", " .. wording.solve_time(emitted)
  if emitted.basis ~= "predicted" then
    return { rate, { "Full run", cost } }
  end
  return {
    rate,
    line("  based on", "%s", emitted.method),
    { "Full run", cost .. " (predicted); --confirm runs it" },
  }
end

--- What --confirm has shown beyond the figure of the emitted row.
---@param emitted? Row
---@return Line[]
local function confirmation_lines(emitted)
  if not emitted then
    return {}
  end
  local pass = emitted.basis == "predicted" and confirmations.last_pass(emitted) or nil
  return tables.map(
    tables.join({ pass }, { confirmations.last_failure(emitted) }),
    function(attempt)
      return {
        attempt == pass and "Last pass" or "Last attempt",
        confirmations.describe(attempt, emitted),
      }
    end
  )
end

--- What the owner of a benchmark file came for.
---@param row Row
---@return Line[]
local function winner_lines(row)
  local ties = #tables.filter(row.finalists or {}, function(finalist)
    return finalist.tied
  end)
  return tables.filter({
    { row.benchmark, figure(row) },
    { "  winner", wording.winner(row) },
    { "  no effect", wording.no_effect(row) },
    { "  tied with", ties > 0 and ties .. " more, within the noise; see report.md" or nil },
    { "  source", row.kernel and row.kernel.file },
    { "  build", row.build },
    { "  command", row.command },
    { "  started at", wording.first_trial(row) },
  }, function(each)
    return each[2]
  end)
end

--- None for a row that the main lines show.
---@param row Row
---@return Line[]
local function benchmark_lines(row)
  local is_main = row.backend == "c" and tables.index({ "fma", "gemm", "hpl" }, row.benchmark)
  if row.board then
    local facts = tables.map(fpga.facts(row), function(fact)
      return { "  " .. fact[1], fact[2] }
    end)
    return tables.join({ line(row.benchmark, "%s, %s", figure(row), row.metric) }, facts)
  elseif not tables.index(summary.ORDER, row.benchmark) then
    return winner_lines(row)
  elseif is_main and row.mode ~= "single" and row.mode ~= "star" then
    return {}
  end
  local remark = row.remarks and "; outside the official rules, see report.md" or ""
  local metric = wording.title(row) ~= row.benchmark and row.metric .. ", " or ""
  return { line(row.benchmark, "%s, %s%s%s", figure(row), metric, threads(row), remark) }
end

---@param document Document
---@param folder string
---@param out? string the folder of the reports, if that is another
---@return string
function terminal.summary(document, folder, out)
  local main = headlines.main_rows(document.results)
  local lines = tables.join(
    node_lines(document.cluster),
    rate_lines(main),
    efficiency_lines(main),
    baseline_lines(main),
    emitted_lines(main.emitted),
    confirmation_lines(main.emitted),
    table.unpack(tables.map(headlines.rows(document.results), benchmark_lines))
  )
  return template.render("report/terminal.txt.in", {
    document = document,
    lines = lines,
    emitted = main.emitted or false,
    folder = folder,
    out = out or false,
    text = text,
  })
end

--- Every row, with its configuration.
---@param document Document
---@return string
function terminal.rows(document)
  local values = { results = document.results, fpga = fpga, tables = tables }
  return template.render("report/rows.txt.in", tables.merge(wording, values))
end

return terminal
