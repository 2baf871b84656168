-- A rate as a share of a ceiling, which is the FMA peak or, for HPL, the GEMM rate.
local tables = require("support.tables")
local wording = require("results.wording")

local shares = {}

local SUSPECT_SHARE = 0.99 -- No real product comes this close to the peak.

--- A benchmark's row of all cores of a node, in double precision if that was run.
---@param results Row[]
---@param benchmark string
---@return Row?
function shares.ceiling(results, benchmark)
  local fields = { backend = "c", benchmark = benchmark, mode = "node" }
  return wording.find(results, tables.merge(fields, { metric = "double" }))
    or wording.find(results, tables.merge(fields, { metric = "float" }))
end

--- Nil unless both rows are there in one precision, and all the row's nodes have a known ceiling.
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

---@param row? Row
---@param results Row[]
---@return string? percent
---@return string? doubt what to say of a share that cannot be true
function shares.of_peak(row, results)
  local share = ratio(row, shares.ceiling(results, "fma"))
  local doubt = "too good to be true, so the machine was busy: tune again"
  return share and wording.percent(share), share and share > SUSPECT_SHARE and doubt or nil
end

--- The same for a benchmark that is made of GEMM's products, and so cannot be faster.
---@param row? Row
---@param results Row[]
---@return string? percent
---@return string? doubt
function shares.of_gemm(row, results)
  local share = ratio(row, shares.ceiling(results, "gemm"))
  local doubt = "so GEMM's figure is too low: tune gemm again"
  return share and wording.percent(share), share and share > 1 and doubt or nil
end

return shares
