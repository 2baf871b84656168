-- A row in words, as every report has it.
local fpga = require("results.fpga")
local tables = require("support.tables")
local text = require("support.text")

local wording = {}

local NAMES = {
  fma = "FMA peak",
  gemm = "GEMM",
  hpl = "HPL",
  stream = "STREAM",
  randomaccess = "RandomAccess",
  fft = "FFT",
  ptrans = "PTRANS",
  beff = "b_eff",
}

local BACKENDS =
  { opencl = "OpenCL", ["intel-fpga"] = "Intel FPGA", ["xilinx-fpga"] = "Xilinx FPGA" }

--- How a figure came about, with its spread.
---@param row Row|table or a finalist
---@return string
function wording.basis(row)
  local spread = row.spread and text.figure(row.spread[1]) .. " to " .. text.figure(row.spread[2])
  return row.board and fpga.basis(row)
    or row.basis == "predicted" and row.runs == 1 and "predicted from one sample"
    or row.basis == "predicted" and "predicted, " .. spread
    or row.provisional and "provisional: not timed again"
    or row.runs == 1 and "one run"
    or ("median of %d, %s"):format(row.runs, spread)
end

---@param row Row
---@return string
function wording.figure(row)
  return ("%s %s (%s)"):format(text.figure(row.value), row.unit, wording.basis(row))
end

---@param share number
---@return string
function wording.percent(share)
  return ("%.0f%%"):format(100 * share)
end

---@param row Row
---@return string
function wording.threads(row)
  if row.board then
    return fpga.place(row)
  end
  local place = row.device and "the OpenCL device " .. row.device
    or row.command and "its own threads"
    or row.gpus and text.counted(row.gpus, "GPU")
    or text.counted(row.threads, row.config.smt == 1 and "hardware thread" or "core")
  place = (row.nodes or 1) > 1 and ("%s of %d nodes"):format(place, row.nodes) or place
  local ranks = row.ranks and text.counted(row.ranks, "rank")
  local format = row.mode == "star" and "each of %s on %s" or "%s on %s"
  return ranks and format:format(ranks, place) or place
end

--- A row's benchmark and metric, without saying one word twice.
---@param row Row
---@return string
function wording.title(row)
  local is_plain = row.metric == row.benchmark or row.benchmark == "hpl" and row.metric == "search"
  return is_plain and row.benchmark or row.benchmark .. " " .. row.metric
end

--- As papers spell it.
---@param subject Row|RecordedSearch
---@return string
function wording.name(subject)
  return NAMES[subject.benchmark] or subject.benchmark
end

--- The benchmark, and its back end unless that is the usual one.
---@param subject Row|RecordedSearch
---@return string
function wording.benchmark(subject)
  local backend = subject.backend ~= "c" and ", " .. (BACKENDS[subject.backend] or subject.backend)
  return wording.name(subject) .. (backend or "")
end

--- The benchmark, its metric unless that says nothing, and where it ran.
---@param row Row
---@return string
function wording.heading(row)
  local metric = wording.title(row) ~= row.benchmark and ", " .. row.metric or ""
  return ("%s%s, %s"):format(wording.name(row), metric, wording.threads(row))
end

---@param gemm Row of the C back end
---@return string
function wording.product(gemm)
  local kernel = gemm.config.kernel
  return ("n = %d, %s"):format(
    gemm.config.n,
    kernel == "generated" and "generated kernel" or kernel
  )
end

---@param config Config
---@return string
function wording.hpl_shape(config)
  local format = "N = %d, NB = %d, %d x %d, layout %s"
  return format:format(config.n, config.nb, config.p, config.q, config.layout)
end

---@param emitted Row
---@return string
function wording.memory(emitted)
  local each = (emitted.nodes or 1) > 1 and " on each node" or ""
  return text.bytes(emitted.memory_bytes) .. " of memory" .. each
end

--- HPL times only the solve: not its matrix and check, nor hpcc's other benchmarks.
---@param emitted Row
---@return string
function wording.solve_time(emitted)
  local about = emitted.basis == "predicted" and "about " or ""
  return text.run_time(emitted.seconds, about) .. " for the solve"
end

--- A configuration without the parameters that change nothing in the row's winner.
---@param row Row
---@param config Config
---@return string
local function effective(row, config)
  config = tables.merge(config)
  for _, name in ipairs(row.no_effect or {}) do
    config[name] = nil
  end
  return tables.describe(config)
end

---@param row Row
---@return string
function wording.winner(row)
  local values = effective(row, row.config)
  return values == "" and row.no_effect and "none: its variants are all the same" or values
end

---@param row Row
---@return string?
function wording.no_effect(row)
  local format = "%s: other values give the winner's build and launch again"
  return row.no_effect and format:format(table.concat(row.no_effect, ", "))
end

--- Where the search of a user's benchmark started.
---@param row Row
---@return string?
function wording.first_trial(row)
  local first, format = row.first_trial, "%s %s (one run), with %s"
  local values = first and effective(row, first.config) or ""
  return values ~= "" and format:format(text.figure(first.value), row.unit, values) or nil
end

--- A configuration in a table: the first in full, and of any other what differs.
---@param config Config
---@param first Config
---@return string
function wording.variant(config, first)
  local changed = {}
  for name, value in pairs(config) do
    if value ~= first[name] then
      changed[name] = value
    end
  end
  return config == first and tables.describe(config)
    or next(changed) and "as the first, but " .. tables.describe(changed)
    or "as the first"
end

--- The machine, or the cluster.
---@param document Document
---@return string
function wording.subject(document)
  local cluster = document.cluster
  return cluster and cluster.nodes > 1 and cluster.name or document.machine.host
end

---@param started string in ISO 8601
---@return string
function wording.time(started)
  return (started:gsub("T(%d+:%d+):%d+Z$", " %1 UTC"))
end

--- Empty where the figure does not depend on a size.
---@param row Row
---@return string
function wording.size(row)
  local has_size = row.benchmark ~= "fma" and not row.curve
  return has_size and tostring(row.shape and table.concat(row.shape, " x ") or row.config.n or "")
    or ""
end

--- A design that ran on something other than an FPGA gives way to the model's figure, or to nil.
---@param row Row
---@return Row?
function wording.of_target(row)
  if not row.board or row.basis == "predicted" or row.on_fpga then
    return row
  end
  local config = row.bitstreams and row.bitstreams[1].config or row.config
  local fields = { basis = "predicted", config = config, shape = false, provisional = false }
  return row.prediction and tables.merge(row, row.prediction, fields)
end

--- The first row with these fields.
---@param rows Row[]
---@param fields table<string, any>
---@return Row?
function wording.find(rows, fields)
  for name, value in pairs(fields) do
    rows = tables.filter(rows, function(row)
      return row[name] == value
    end)
  end
  return rows[1]
end

--- The same for all rows and searches of one benchmark and back end.
---@param subject Row|RecordedSearch
---@return string
function wording.key(subject)
  return subject.benchmark .. " " .. subject.backend
end

return wording
