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

--- A figure with its spread, and its basis unless it is an ordinary measurement.
---@param row Row
---@param unit? string for a finalist, which has none
---@return string
function wording.figure(row, unit)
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

---@param row Row
---@return string
function wording.threads(row)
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

--- A row's benchmark and metric, without saying one word twice.
---@param row Row
---@return string
function wording.title(row)
  local is_plain = row.metric == row.benchmark or row.benchmark == "hpl" and row.metric == "search"
  return is_plain and row.benchmark or row.benchmark .. " " .. row.metric
end

--- The benchmark, and its back end unless that is the usual one.
---@param subject Row|RecordedSearch
---@return string
function wording.benchmark(subject)
  local backend = subject.backend ~= "c" and ", " .. (BACKENDS[subject.backend] or subject.backend)
  return (NAMES[subject.benchmark] or subject.benchmark) .. (backend or "")
end

--- The machine, or the cluster.
---@param document Document
---@return string
function wording.subject(document)
  local cluster = document.cluster
  return cluster and cluster.nodes > 1 and cluster.name or document.machine.host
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

--- The first row of each benchmark and back end.
---@param rows Row[]
---@return Row[]
function wording.first_rows(rows)
  return tables.distinct(rows, wording.key)
end

return wording
