-- A tune as HPC Challenge would have it: hpcc's input file, and a summary under hpcc's key names.
local grids = require("support.grids")
local hpl_files = require("search.benchmarks.hpl.files")
local tables = require("support.tables")

local hpcc_files = {}

--- By benchmark: hpcc's names for the parameters of its size. Where it has both, those of the mode
--- mpi start with MPI, as the rate's key does.
local SIZE_KEYS = {
  gemm = { n = "DGEMM_N" },
  stream = { n = "STREAM_VectorSize" },
  randomaccess = { n = "RandomAccess_N" },
  fft = { n = "FFT_N" },
  ptrans = { n = "PTRANS_n", nb = "PTRANS_nb", p = "PTRANS_nprow", q = "PTRANS_npcol" },
  hpl = { n = "HPL_N", nb = "HPL_NB", p = "HPL_nprow", q = "HPL_npcol" },
}

--- Only measured figures have one.
---@param row Row
---@return string?
local function key_of(row)
  local is_hpl = row.benchmark == "hpl" and row.metric ~= "baseline"
  return row.basis == "measured" and (is_hpl and "HPL_Tflops" or row.hpcc_key) or nil
end

--- The rate in hpcc's unit, and the size.
---@param row Row
---@param key string
---@return table<string, any> values by key
local function values_of(row, key)
  local values = { [key] = ("%.6g"):format(row.value / (key == "HPL_Tflops" and 1000 or 1)) }
  for name, size_key in pairs(row.mode ~= "star" and SIZE_KEYS[row.benchmark] or {}) do
    values[(key:match("^MPI") or "") .. size_key] = row.config[name]
  end
  return values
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

--- Of two rows with one key, only the later counts: a confirmed HPL.dat's full run.
---@param rows Row[] of one back end
---@return string
local function summary_of(rows)
  local keyed, latest = tables.filter(rows, key_of), {}
  for _, row in ipairs(keyed) do
    latest[assert(key_of(row))] = row
  end
  local values, lines = {}, {}
  for _, key in ipairs(tables.map(keyed, key_of)) do
    local row = latest[key]
    values = tables.merge(values, values_of(row, key))
    for _, remark in ipairs(remarks_of(row)) do
      lines[#lines + 1] = ("# %s %s: %s"):format(row.benchmark, row.mode, remark)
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
  return tables.find(results, function(row)
    return row.benchmark == benchmark and row.metric == (metric or row.metric)
  end)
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
      return row.backend == backend
    end)
    local beyond_gemm = tables.find(rows, function(row)
      return row.hpcc_key and row.benchmark ~= "gemm"
    end)
    if beyond_gemm then
      files[backend == "c" and "hpcc-summary.txt" or ("hpcc-summary-%s.txt"):format(backend)] =
        summary_of(rows)
      files["hpccinf.txt"] = input_of(results, cores)
    end
  end
  return files
end

return hpcc_files
