-- Which rows a summary shows first, and how they stand to one another.
local tables = require("support.tables")
local wording = require("results.wording")

local headlines = {}

local SUSPECT_SHARE = 0.99 -- of the peak, which no real product reaches

--- The rows of the C back end that the answer is made of. Any may be missing.
---@class MainRows
---@field peak? Row
---@field gemm? Row
---@field hpl? Row the search's complete solves
---@field emitted? Row
---@field rated? Row HPL's largest measured run: the emitted one, once it is confirmed
---@field baseline? Row

---@param results Row[]
---@return MainRows
function headlines.main_rows(results)
  local function find(benchmark, metric, mode)
    local fields = { backend = "c", benchmark = benchmark, metric = metric, mode = mode }
    return wording.find(results, fields)
  end
  local hpl, emitted = find("hpl", "search", "mpi"), find("hpl", "emitted", "mpi")
  return {
    peak = find("fma", "double", "node") or find("fma", "float", "node"),
    gemm = find("gemm", "double", "node") or find("gemm", "float", "node"),
    hpl = hpl,
    emitted = emitted,
    rated = emitted and emitted.basis == "measured" and emitted or hpl,
    baseline = find("hpl", "baseline", "mpi"),
  }
end

--- One row for each benchmark and back end: the first, but b_eff's is the one of that name.
---@param results Row[]
---@return Row[]
function headlines.rows(results)
  return tables.map(tables.distinct(results, wording.key), function(row)
    local fields = { benchmark = "beff", backend = row.backend, metric = "b_eff" }
    return row.benchmark == "beff" and wording.find(results, fields) or row
  end)
end

--- Nil unless both are there, in one precision, and the ceiling of all the row's nodes is known.
---@param row? Row
---@param ceiling? Row of one node
---@return number?
local function ratio(row, ceiling)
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

--- HPL is made of GEMM's products, so it cannot be faster.
---@param row? Row
---@param ceiling? Row the FMA peak or GEMM
---@return string? percent
---@return string? doubt what to say of a share that cannot be
function headlines.share(row, ceiling)
  local share = ratio(row, ceiling)
  if not (share and ceiling) then
    return nil
  elseif ceiling.benchmark == "fma" then
    local doubt = "too good to be true, so the machine was busy: tune again"
    return wording.percent(share), share > SUSPECT_SHARE and doubt or nil
  end
  return wording.percent(share), share > 1 and "so GEMM's figure is too low: tune gemm again" or nil
end

return headlines
