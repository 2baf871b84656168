-- Tunes side by side, as data. A figure is only set against others in its own unit.
local setup = require("results.setup")
local summary = require("results.summary")
local tables = require("support.tables")
local wording = require("results.wording")

---@class Tune
---@field name string of its folder
---@field document Document

--- One machine or device. A folder has one for each of its back ends.
---@class ComparedSubject
---@field label string its number, the folder's name and any back end but the usual one
---@field folder string
---@field backend string
---@field description string
---@field complete boolean

---@class ComparedEntry
---@field value number
---@field unit string
---@field basis "measured"|"predicted"
---@field provisional? boolean
---@field upper_bound? boolean of a prediction
---@field spread? number[] of a measurement
---@field metric string
---@field mode string
---@field size string
---@field precision? string
---@field on string
---@field share? number of the best, which has 1; absent where nothing can be set against it

---@class ComparedFigure
---@field name string
---@field better "higher"|"lower"
---@field is_standard boolean of HPC Challenge, or the peak
---@field entries (ComparedEntry|false)[] one for each subject
---@field caveats string[]

---@class Comparison
---@field subjects ComparedSubject[]
---@field figures ComparedFigure[]
---@field differences {label: string, texts: string[], is_incidental: boolean?}[] by subject

--- A figure is the row of one of these metrics; the earlier, the better.
local STANDARD = {
  { name = "HPL", benchmark = "hpl", metrics = { "emitted", "search", "lu" } },
  { name = "GEMM", benchmark = "gemm", metrics = { "double", "float" } },
  { name = "FMA peak", benchmark = "fma", metrics = { "double", "float" } },
  { name = "FFT", benchmark = "fft", metrics = { "double", "float" } },
  { name = "STREAM", benchmark = "stream", metrics = { "triad" } },
  { name = "RandomAccess", benchmark = "randomaccess", metrics = { "updates" } },
  { name = "PTRANS", benchmark = "ptrans", metrics = { "ptrans" } },
  { name = "b_eff", benchmark = "beff", metrics = { "b_eff" } },
  { name = "Latency", benchmark = "beff", metrics = { "random_latency", "latency" } },
}

--- Those of the whole machine first.
local MODES = { "mpi", "node", "star", "single" }

local CAVEATS = {
  { "unit", "the units differ, and only figures in one unit are set against each other" },
  { "mode", "the modes differ" },
  { "precision", "the precisions differ" },
  { "size", "the sizes differ" },
}

--- HPL's emitted size counts once it has been run, and so does a design on a real FPGA.
---@param row Row
---@return Row?
local function comparable(row)
  if row.metric == "emitted" and row.basis == "predicted" then
    return nil
  end
  local own = wording.of_target(row)
  if own and own.benchmark == "ptrans" and own.metric == "additions" then
    -- HPC Challenge counts the bytes of each element that is added. A run has a row of those.
    local bytes = own.value * (own.config.type == "double" and 8 or 4)
    return own.basis == "predicted"
        and tables.merge(own, { metric = "ptrans", unit = "GB/s", value = bytes })
      or nil
  end
  return own
end

--- For each subject, the row that is most like those of the others.
---@param rows_of Row[][] for each subject
---@param wanted {benchmark: string, metrics: string[]}
---@return (Row|false)[]
local function alike(rows_of, wanted)
  local counts = {}
  local function kind(row)
    return row.mode .. " " .. (row.benchmark == "hpl" and "" or row.metric)
  end
  local candidates = tables.map(rows_of, function(rows)
    local own = tables.filter(rows, function(row)
      return row.benchmark == wanted.benchmark and tables.index(wanted.metrics, row.metric)
    end)
    for _, name in ipairs(tables.distinct(tables.map(own, kind))) do
      counts[name] = (counts[name] or 0) + 1
    end
    return own
  end)
  return tables.map(candidates, function(own)
    return tables.ranked(own, function(row)
      -- One FPGA is a whole device, but one core is not a whole machine.
      local mode = tables.index(MODES, row.mode) or #MODES + 1
      local is_whole = mode <= tables.index(MODES, "node") or row.board
      return (is_whole and 1e6 or 0)
        + 100 * counts[kind(row)]
        - 10 * tables.index(wanted.metrics, row.metric)
        - mode
    end)[1] or false
  end)
end

---@param list (table|false)[]
---@return table[]
local function those_present(list)
  return tables.filter(list, function(item)
    return item
  end)
end

---@param row Row|false
---@return ComparedEntry|false
local function entry_of(row)
  local is_standard = row and tables.index(summary.ORDER, row.benchmark)
  return row
    and {
      value = row.value,
      unit = row.unit,
      basis = row.basis,
      provisional = row.provisional or nil,
      upper_bound = row.upper_bound or nil,
      spread = row.basis == "measured" and row.spread or nil,
      metric = row.metric,
      mode = row.mode,
      size = wording.size(row),
      precision = is_standard and row.unit == "GFLOP/s" and (row.config.type or "double") or nil,
      on = wording.threads(row),
    }
end

--- Gives each entry its share of the best that has its unit and its direction.
---@param rows (Row|false)[]
---@param entries (ComparedEntry|false)[]
local function normalize(rows, entries)
  for index, row in ipairs(rows) do
    local rivals = tables.filter(rows, function(other)
      return row and other and other.unit == row.unit and other.better == row.better
    end)
    if row and rivals[2] then
      local values = tables.field(rivals, "value")
      entries[index].share = row.better == "lower" and math.min(table.unpack(values)) / row.value
        or row.value / math.max(table.unpack(values))
    end
  end
end

---@param rows_of Row[][]
---@param wanted {name: string, benchmark: string, metrics: string[]}
---@return ComparedFigure?
local function figure_of(rows_of, wanted)
  local rows = alike(rows_of, wanted)
  local entries = tables.map(rows, entry_of)
  local present, first = those_present(entries), those_present(rows)[1]
  normalize(rows, entries)
  local caveats = tables.map(CAVEATS, function(caveat)
    return tables.distinct(tables.field(present, caveat[1]))[2] and caveat[2]
  end)
  local node_counts = tables.distinct(those_present(rows), function(row)
    return row.nodes or 1
  end)
  caveats[#caveats + 1] = node_counts[2] and "the numbers of nodes differ"
  local has_prediction = present[2] and tables.index(tables.field(present, "basis"), "predicted")
  caveats[#caveats + 1] = has_prediction and "a figure is predicted, not measured" or nil
  return first
    and {
      name = wanted.name,
      better = first.better,
      is_standard = tables.index(STANDARD, wanted) ~= nil,
      entries = entries,
      caveats = caveats,
    }
end

--- The standard figures, then the headline of each user's benchmark.
---@param rows_of Row[][]
---@return table[]
local function wanted_of(rows_of)
  local own = tables.map(tables.join(table.unpack(rows_of)), function(row)
    return not tables.index(summary.ORDER, row.benchmark)
        and { name = row.benchmark, benchmark = row.benchmark, metrics = { row.metric } }
      or nil
  end)
  return tables.join(
    STANDARD,
    tables.distinct(own, function(wanted)
      return wanted.name
    end)
  )
end

---@param document Document
---@param row? Row of the subject
---@return string
local function description(document, row)
  local device = row and (row.board or row.device)
  local nodes = document.cluster and document.cluster.nodes or 1
  local machine = (nodes > 1 and nodes .. " nodes of " or "") .. document.machine.cpu
  return ("%s (%s)"):format(device or machine, wording.subject(document))
end

---@param tunes Tune[]
---@return Comparison
return function(tunes)
  local subjects, rows_of, documents = {}, {}, {}
  for _, tune in ipairs(tunes) do
    local backends = tables.distinct(tables.field(tune.document.results, "backend"))
    for _, backend in ipairs(backends[1] and backends or { "c" }) do
      local rows = tables.map(tune.document.results, function(row)
        return row.backend == backend and comparable(row) or nil
      end)
      local number, suffix = #subjects + 1, backend == "c" and "" or ", " .. backend
      subjects[number] = {
        label = ("%d: %s%s"):format(number, tune.name, suffix),
        folder = tune.name,
        backend = backend,
        description = description(tune.document, rows[1]),
        complete = tune.document.complete,
      }
      rows_of[number], documents[number] = rows, tune.document
    end
  end
  local figures = tables.map(wanted_of(rows_of), function(wanted)
    return figure_of(rows_of, wanted)
  end)
  return { subjects = subjects, figures = figures, differences = setup.differences(documents) }
end
