-- The top of a report: what was tuned, and its main figures.
local blocks = require("results.blocks")
local headlines = require("results.headlines")
local tables = require("support.tables")
local text = require("support.text")
local wording = require("results.wording")

---@class Card
---@field label string
---@field value string
---@field unit? string
---@field details string[] lines
---@field is_predicted? boolean

---@param label string
---@param row Row
---@param subject string what the figure is of
---@return Card
local function rate_card(label, row, subject)
  local basis = wording.figure(row):match("%((.*)%)$")
  return {
    label = label,
    value = text.figure(row.value),
    unit = row.unit,
    details = { subject, basis },
    is_predicted = row.basis == "predicted",
  }
end

---@param label string
---@param share? number
---@param detail string
---@return Card[] none without a share
local function share_cards(label, share, detail)
  return {
    share and { label = label, value = ("%.0f%%"):format(100 * share), details = { detail } },
  }
end

---@param main MainRows with hpl
---@return Card[]
local function hpl_cards(main)
  local hpl, emitted, baseline = assert(main.hpl), main.emitted, main.baseline
  local size, of_peak = "N = " .. hpl.config.n, headlines.share(hpl, main.peak)
  local rates = { rate_card("HPL, measured", hpl, size) }
  if emitted then
    local label = "Full HPL, " .. emitted.basis
    local place = emitted.basis == "measured" and 1 or 2
    table.insert(rates, place, rate_card(label, emitted, "N = " .. emitted.config.n))
  end
  local gain = baseline
    and {
      label = "Over the baseline",
      value = ("%.2f x"):format(hpl.gain),
      unit = hpl.tied_with_baseline and "a tie" or nil,
      details = { ("which gives %s %s"):format(text.figure(baseline.value), baseline.unit), size },
    }
  local energy = hpl.per_watt
    and {
      label = "Energy",
      value = text.figure(hpl.per_watt),
      unit = "GFLOP/s/W",
      details = { "CPU packages and DRAM only" },
    }
  local at, of_gemm = "HPL at " .. size, headlines.share(hpl, main.gemm)
  return tables.join(
    rates,
    share_cards("Of the FMA peak", of_peak, at .. headlines.doubt(of_peak or 0)),
    share_cards("Of the GEMM rate", of_gemm, at .. headlines.doubt_of_gemm(of_gemm or 0)),
    { gain },
    { energy }
  )
end

---@param results Row[]
---@return Card[]
local function cards(results)
  local main = headlines.main_rows(results)
  local rows = tables.ranked(
    tables.map(wording.first_rows(results), wording.of_target),
    function(row)
      return row.backend == "c" and 1 or 0
    end
  )
  local others = tables.map(rows, function(row)
    local metric = wording.title(row) ~= row.benchmark and row.metric or nil
    local place = row.board or row.device and "mode " .. row.mode or wording.threads(row)
    local subject = table.concat(tables.join({ metric }, { place }), ", ")
    return row ~= main.hpl and rate_card(wording.benchmark(row), row, subject) or nil
  end)
  return tables.join(main.hpl and hpl_cards(main) or {}, others)
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local document = evidence.document
  local machine, lines = document.machine, headlines.of(document)
  local subtitle = ("%s, %s; tuned %s"):format(
    machine.cpu,
    text.counted(machine.cores, "core"),
    document.started:gsub("T(%d+:%d+):%d+Z$", " %1 UTC")
  )
  local list = {
    blocks.heading("Flopsmith on " .. wording.subject(document), 1),
    blocks.paragraph(subtitle, "subtitle"),
  }
  if not document.complete then
    local partial = "*This tune did not come to its end, so the report is partial.* "
      .. "The same command resumes it."
    list[#list + 1] = blocks.paragraph(blocks.text(partial), "warning")
  end
  list[#list + 1] = document.results[1] and { kind = "cards", cards = cards(document.results) }
    or blocks.paragraph("There is no verified result. The section Trials has the failures.")
  list[#list + 1] = lines[1]
    and blocks.facts(tables.map(lines, function(line)
      -- The terminal sends its reader here.
      local words =
        line[2]:gsub("see report%.md$", "see below"):gsub("report%.md says why$", "see below")
      return { line[1], blocks.marked(words, words:find("^[^(]*%(predicted") ~= nil) }
    end))
  return tables.join(list, blocks.list(document.notes))
end
