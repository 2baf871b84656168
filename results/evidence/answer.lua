-- The top of a report: what was tuned, and its main figures.
local blocks = require("results.blocks")
local confirmations = require("results.confirmations")
local headlines = require("results.headlines")
local summary = require("results.summary")
local tables = require("support.tables")
local text = require("support.text")
local wording = require("results.wording")

---@param label string
---@param row Row
---@param details string[]
---@return Card
local function rate_card(label, row, details)
  return {
    label = label,
    value = text.figure(row.value),
    unit = row.unit,
    basis = wording.basis(row),
    details = details,
    is_predicted = row.basis == "predicted",
  }
end

---@param row Row of HPL
---@return string
local function size_of(row)
  return "N = " .. row.config.n
end

---@param label string
---@param row Row
---@param ceiling? Row
---@return Card?
local function share_card(label, row, ceiling)
  local percent, doubt = headlines.share(row, ceiling)
  return percent and { label = label, value = percent, details = { "at " .. size_of(row), doubt } }
end

---@param hpl Row
---@param baseline Row
---@return Card
local function gain_card(hpl, baseline)
  local rate = text.figure(baseline.value) .. " " .. baseline.unit
  return {
    label = "Gain over the baseline",
    value = ("%.2f x"):format(hpl.gain),
    basis = hpl.tied_with_baseline and "a tie: within the noise" or nil,
    details = { "against " .. rate, "at " .. size_of(hpl) },
  }
end

--- A pass that the emitted row cannot claim, since the files have changed.
---@param emitted? Row
---@return Card?
local function earlier_pass_card(emitted)
  local pass = emitted and emitted.basis == "predicted" and confirmations.last_pass(emitted)
  if not pass then
    return nil
  end
  local row = tables.merge(pass.measured, { runs = 1 })
  return rate_card("Full HPL, an earlier winner", row, { wording.hpl_shape(pass.config), pass.log })
end

--- The largest run that was measured comes first.
---@param main MainRows
---@return Card[]
local function hpl_cards(main)
  local hpl, rated = main.hpl, main.rated
  if not (hpl and rated) then
    return {}
  end
  local rates = tables.map(tables.distinct({ rated, hpl, main.emitted }), function(row)
    local label = (row == hpl and "HPL, " or "Full HPL, ") .. row.basis
    return rate_card(label, row, { size_of(row) .. ", " .. wording.threads(row) })
  end)
  local energy = rated.per_watt
    and {
      label = "HPL per watt",
      value = text.figure(rated.per_watt),
      unit = "GFLOP/s/W",
      details = { "CPU packages and DRAM only", "at " .. size_of(rated) },
    }
  return tables.join(
    rates,
    { earlier_pass_card(main.emitted) },
    { share_card("HPL / FMA peak", rated, main.peak) },
    { share_card("HPL / GEMM", rated, main.gemm) },
    { main.baseline and gain_card(hpl, main.baseline) },
    { energy }
  )
end

--- What a row's figure is of, and on what it ran.
---@param row Row
---@param cluster? Roster
---@return string
local function subject_of(row, cluster)
  local metric = wording.title(row) ~= row.benchmark and row.metric or nil
  local is_part = cluster and cluster.nodes > 1 and (row.nodes or 1) == 1 and not row.board
  local place = wording.threads(row) .. (is_part and " of one node" or "")
  local precision = row.config.type == "float" and "float" or nil
  return table.concat(tables.distinct(tables.join({ metric }, { precision }, { place })), ", ")
end

---@param row Row
---@param main MainRows
---@param cluster? Roster
---@return Card
local function benchmark_card(row, main, cluster)
  local details = { subject_of(row, cluster) }
  if row == main.gemm then
    local percent, doubt = headlines.share(row, main.peak)
    details[2], details[3] = wording.product(row), percent and percent .. " of the FMA peak"
    details[4] = doubt
  elseif not tables.index(summary.ORDER, row.benchmark) then
    details[2] = tables.describe(row.config)
  elseif (row.departures or row.remarks or {})[1] then
    details[2] = "outside HPC Challenge's rules"
  end
  return rate_card(wording.benchmark(row), row, details)
end

--- A benchmark's card gives way to those of HPL on the CPU.
---@param document Document
---@return Card[]
local function cards(document)
  local main = headlines.main_rows(document.results)
  local rows = tables.map(headlines.rows(document.results), wording.of_target)
  rows = tables.ranked(rows, function(row)
    return row.backend == "c" and 1 or 0
  end)
  local others = tables.map(rows, function(row)
    return row ~= main.hpl and benchmark_card(row, main, document.cluster) or nil
  end)
  return tables.join(hpl_cards(main), others)
end

---@param evidence Evidence
---@return string
local function subtitle(evidence)
  local document, cluster = evidence.document, evidence.document.cluster
  local node = document.machine.cpu .. ", " .. text.counted(document.machine.cores, "core")
  local parts = { node }
  if cluster and cluster.kinds[2] then
    parts[1] = ("%d nodes of %d kinds, the first %s"):format(cluster.nodes, #cluster.kinds, node)
  elseif cluster and cluster.nodes > 1 then
    parts[1] = ("%d nodes, each %s"):format(cluster.nodes, node)
  end
  if cluster and cluster.left_out[1] then
    parts[2] = text.counted(#cluster.left_out, "node") .. " left out"
  end
  parts[#parts + 1] = "tuned " .. wording.time(document.started)
  parts[#parts + 1] = evidence.earlier[1] and "some figures are older (see Provenance)"
  return table.concat(parts, "; ")
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local document = evidence.document
  local list = {
    blocks.heading("Flopsmith on " .. wording.subject(document), 1),
    blocks.paragraph(subtitle(evidence), "subtitle"),
  }
  if not document.complete then
    local partial = "*This tune did not come to its end, so the report is partial.* "
      .. "The same command resumes it."
    list[#list + 1] = blocks.paragraph(blocks.text(partial), "warning")
  end
  local emitted = headlines.main_rows(document.results).emitted
  local failed = confirmations.last_failure(emitted)
  if emitted and failed then
    local format = "*The last full run of HPL did not pass:* %s."
    local words = blocks.text(format, confirmations.describe(failed, emitted))
    list[#list + 1] = blocks.paragraph(words, "warning")
  end
  list[#list + 1] = document.results[1] and blocks.cards(cards(document))
    or blocks.paragraph("There is no verified result.")
  return list
end
