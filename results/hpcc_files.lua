-- A tune as HPC Challenge would have it: hpcc's input file, and a summary under hpcc's key names.
local grids = require("support.grids")
local hpl_files = require("generator.hpl_files")
local tables = require("support.tables")

local hpcc_files = {}

local SIZE_KEYS = {
  SingleDGEMM_Gflops = { DGEMM_N = "n" },
  SingleSTREAM_Triad = { STREAM_VectorSize = "n" },
  SingleRandomAccess_GUPs = { RandomAccess_N = "n" },
  MPIRandomAccess_GUPs = { MPIRandomAccess_N = "n" },
  SingleFFT_Gflops = { FFT_N = "n" },
  MPIFFT_Gflops = { MPIFFT_N = "n" },
  PTRANS_GBs = { PTRANS_n = "n", PTRANS_nb = "nb", PTRANS_nprow = "p", PTRANS_npcol = "q" },
  HPL_Tflops = { HPL_N = "n", HPL_NB = "nb", HPL_nprow = "p", HPL_npcol = "q" },
}

---@param row Row
---@return string? key
---@return number value in that key's unit
local function key_of(row)
  if row.benchmark == "hpl" and row.metric ~= "baseline" then
    return "HPL_Tflops", row.value / 1000
  end
  return row.hpcc_key, row.value
end

--- hpcc has one size for Single and Star, and no way to say that a figure is less sure.
---@param row Row
---@return string[]
local function remarks_of(row)
  local size = row.shape and row.shape[1] or row.config.n
  return tables.join(
    row.remarks or {},
    { row.mode == "star" and ("each rank ran n = %d"):format(size) or nil },
    { (row.nodes or 1) > 1 and ("%d nodes"):format(row.nodes) or nil },
    { row.provisional and "provisional: one trial of the search, not timed again" or nil }
  )
end

--- Only measured figures. Of two with one key, the later counts: a confirmed HPL.dat's full run.
---@param rows Row[] of one back end
---@return string
local function summary_of(rows)
  local values, lines = {}, {}
  for _, row in ipairs(rows) do
    local key, value = key_of(row)
    if key and row.basis == "measured" then
      values[key] = ("%.6g"):format(value)
      for size_key, name in pairs(SIZE_KEYS[key] or {}) do
        values[size_key] = row.config[name]
      end
      for _, remark in ipairs(remarks_of(row)) do
        lines[#lines + 1] = ("# %s %s: %s"):format(row.benchmark, row.mode, remark)
      end
    end
  end
  lines = tables.distinct(lines)
  for _, key in ipairs(tables.keys(values)) do
    lines[#lines + 1] = key .. "=" .. values[key]
  end
  return "# Flopsmith's own kernels and sizes, not an official run of hpcc.\n"
    .. "# A figure is the median of its runs. Modes that were not run, or left out, have no key.\n"
    .. table.concat(lines, "\n")
    .. "\n"
end

---@param results Row[]
---@param benchmark string
---@param metric? string
---@return Row?
local function first(results, benchmark, metric)
  return tables.filter(results, function(row)
    return row.benchmark == benchmark and row.metric == (metric or row.metric)
  end)[1]
end

--- hpcc wants a rank on each core, whatever layout suited HPL best.
---@param config Config
---@param cores integer
---@return Config
local function on_every_core(config, cores)
  local p, q = table.unpack(grids.of(cores)[1])
  return config.p * config.q == cores and config or tables.merge(config, { p = p, q = q })
end

--- HPL.dat's lines, then the block size that won for PTRANS.
---@param results Row[]
---@param cores integer of one node
---@return string?
local function input_of(results, cores)
  -- An FPGA design's LINPACK has no grid or pivoting that HPL could take over.
  results = tables.filter(results, function(row)
    return not row.board
  end)
  local hpl = first(results, "hpl", "emitted") or first(results, "hpl")
  local ptrans = first(results, "ptrans")
  cores = cores * (hpl and hpl.nodes or 1)
  local title = ("Tuned by Flopsmith for: mpirun -np %d hpcc"):format(cores)
  return hpl
    and hpl_files.dat(on_every_core(hpl.config, cores), title)
      .. hpl_files.ptrans_lines(ptrans and ptrans.config.nb)
end

--- By file name. None unless a benchmark of HPC Challenge other than GEMM and HPL has run.
---@param results Row[]
---@param cores integer
---@return table<string, string>
function hpcc_files.of(results, cores)
  local files = {}
  for _, backend in ipairs(tables.distinct(tables.field(results, "backend"))) do
    local rows = tables.filter(results, function(row)
      return row.backend == backend and (not row.board or row.on_fpga)
    end)
    local beyond_gemm = tables.filter(rows, function(row)
      return row.hpcc_key and row.benchmark ~= "gemm"
    end)
    if beyond_gemm[1] then
      files[backend == "c" and "hpcc-summary.txt" or ("hpcc-summary-%s.txt"):format(backend)] =
        summary_of(rows)
      files["hpccinf.txt"] = input_of(results, cores)
    end
  end
  return files
end

return hpcc_files
