-- The figures of one build, from the reports that it left somewhere under a folder.
local files = require("support.files")
local json = require("support.json")
local synthesis_report = require("search.backends.fpga.vendor_reports.reader")
local tables = require("support.tables")

local tree = {}

---@class BuildFigures
---@field fmax_mhz? number achieved
---@field resources? table with the keys and units of the report that gave them

local NAMES = {
  "^acl_quartus_report%.txt$",
  "^quartus%.json$",
  "^summary%.json$",
  "%.xclbin%.info$",
  "util_routed%.rpt$",
  "^system_estimate.*%.xtxt$",
  "_csynth%.rpt$",
}

--- Those that give a whole design's resources, the most useful first.
local DIALECTS = {
  "intel-quartus-report",
  "intel-quartus-json",
  "xilinx-kernel-util",
  "xilinx-full-util",
  "xilinx-slr-util",
  "intel-summary-json",
  "xilinx-system-estimate",
}

local KEPT = { "stage", "scope", "logic_unit", "ram_unit" }
local DEEPEST, MOST_BYTES = 7, 32 << 20

--- A report that cannot be read counts as absent.
---@param path string
---@param depth integer
---@return SynthesisReport[]
local function reports_under(path, depth)
  local name = files.basename(path)
  if files.kind(path) == "directory" then
    local found = {}
    for _, entry in ipairs(depth < DEEPEST and files.list(path) or {}) do
      found = tables.join(found, reports_under(path .. "/" .. entry, depth + 1))
    end
    return found
  end
  local is_wanted = tables.find(NAMES, function(pattern)
    return name:find(pattern)
  end)
  return { is_wanted and synthesis_report.parse(files.read(path, MOST_BYTES) or "") or nil }
end

---@param reports SynthesisReport[]
---@param key string
---@param value any
---@return SynthesisReport[]
local function having(reports, key, value)
  return tables.filter(reports, function(report)
    return report[key] == value
  end)
end

--- The compile step's estimate has one compute unit of each kernel, and perhaps no DSPs; those are
--- then in the kernel's HLS report.
---@param estimate SynthesisReport
---@param reports SynthesisReport[]
---@param units ComputeUnit[]
---@return Usage
local function of_all_units(estimate, reports, units)
  local total = {}
  for _, name in ipairs(synthesis_report.RESOURCES) do
    total[name] = 0
    for _, unit in ipairs(units) do
      local own = having(estimate.kernels, "name", unit.kernel .. "_1")[1] or {}
      local count = own[name] or (having(reports, "name", unit.kernel)[1] or {})[name]
      total[name] = count and total[name] and total[name] + count
    end
  end
  return total
end

---@param path string a folder, or one report
---@param stage "estimate"|"final"
---@param units ComputeUnit[] of the design
---@return BuildFigures
function tree.figures(path, stage, units)
  local reports = having(reports_under(path, 0), "stage", stage)
  local best = tables.map(DIALECTS, function(dialect)
    return having(reports, "dialect", dialect)[1]
  end)[1]
  local figures = { fmax_mhz = stage == "final" and tables.field(reports, "fmax_mhz")[1] or nil }
  if best then
    local is_partial = best.dialect == "xilinx-system-estimate"
    local usage = is_partial and of_all_units(best, reports, units) or best
    figures.resources = {}
    for _, key in ipairs(KEPT) do
      figures.resources[key] = best[key]
    end
    for _, name in ipairs(synthesis_report.RESOURCES) do
      figures.resources[name] = usage[name] or json.null
    end
  end
  return figures
end

return tree
