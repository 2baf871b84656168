-- Every row of the results, with its checks and its energy.
local blocks = require("results.blocks")
local tables = require("support.tables")
local text = require("support.text")
local wording = require("results.wording")

local METHOD = "Unless it is marked provisional, a measured figure is the median of fresh runs, "
  .. "made after the search and in turn with the other finalists'. A winner that tied is timed "
  .. "once more, so its figure here may differ from that among the finalists. Every one of those "
  .. "runs was verified."

---@param row Row
---@return Prose[]
local function cells_of(row)
  local checks = tables.map(row.validations or {}, function(check)
    return ("%s %.3g (%.3g)"):format(check.name, check.error, check.tolerance)
  end)
  return {
    row.benchmark,
    row.metric,
    wording.threads(row),
    wording.size(row),
    blocks.marked(wording.figure(row), row.basis == "predicted"),
    table.concat(checks, ", "),
  }
end

---@param results Row[]
---@return Block[]
local function remarks(results)
  local items = {}
  for _, row in ipairs(results) do
    for _, remark in ipairs(row.remarks or {}) do
      items[#items + 1] = ("%s, %s, %s: %s"):format(row.benchmark, row.backend, row.mode, remark)
    end
  end
  return blocks.list(tables.distinct(items), "Outside HPC Challenge's rules:")
end

---@param results Row[]
---@return Block[]
local function energy(results)
  local rows = tables.map(results, function(row)
    local amounts = tables.map({ "watts", "joules", "per_watt" }, function(name)
      return row[name] and text.figure(row[name]) or ""
    end)
    return row.watts and tables.join({ wording.title(row), wording.threads(row) }, amounts)
  end)
  local columns = tables.map({ "watts", "joules", "GFLOP/s per watt" }, blocks.numeric)
  return blocks.section("Energy", rows[1] and {
    blocks.paragraph("Of the CPU packages and DRAM only, so less than the machine draws."),
    blocks.table(tables.join({ "benchmark", "on" }, columns), rows),
  } or {})
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local results = evidence.document.results
  local size = blocks.numeric("size")
  local columns = { "benchmark", "metric", "on", size, "figure", "error (and tolerance)" }
  local content = { blocks.paragraph(METHOD), blocks.table(columns, tables.map(results, cells_of)) }
  content = results[1] and tables.join(content, remarks(results)) or {}
  return tables.join(blocks.section("All results", content), energy(results))
end
