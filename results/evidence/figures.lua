-- Every row of the results, with its checks and its energy.
local blocks = require("results.blocks")
local tables = require("support.tables")
local text = require("support.text")
local wording = require("results.wording")

local METHOD = "Unless it is marked provisional, a measured figure comes from fresh runs, made "
  .. "after the search. Every one of those runs was verified."

--- What the metrics of HPL's rows mean.
local HPL_RUNS = { search = "tuned", emitted = "HPL.dat" }

---@param row Row
---@return Prose[]
local function cells_of(row)
  local checks = tables.map(row.validations or {}, function(check)
    return ("%s %.3g (%.3g)"):format(check.name, check.error, check.tolerance)
  end)
  return {
    row.benchmark == "hpl" and HPL_RUNS[row.metric] or row.metric,
    wording.threads(row),
    wording.size(row),
    blocks.marked(text.figure(row.value) .. " " .. row.unit, row.basis == "predicted"),
    wording.basis(row),
    table.concat(checks, ", "),
  }
end

---@param rows Row[]
---@return Block[]
local function remarks(rows)
  local items = {}
  for _, row in ipairs(rows) do
    local size = row.config.n and ", n = " .. row.config.n or ""
    for _, remark in ipairs(row.remarks or {}) do
      items[#items + 1] = row.board and remark or wording.threads(row) .. size .. ": " .. remark
    end
  end
  return blocks.list(tables.distinct(items), "Outside HPC Challenge's rules:")
end

---@param results Row[]
---@param first Row of a benchmark and back end
---@return Block[]
local function of_benchmark(results, first)
  local rows = tables.filter(results, function(row)
    return wording.key(row) == wording.key(first)
  end)
  local figure = blocks.numeric("figure")
  local columns = { "metric", "on", "size", figure, "basis", "error (and tolerance)" }
  local content = { blocks.table(columns, tables.map(rows, cells_of)) }
  return blocks.section(wording.benchmark(first), tables.join(content, remarks(rows)), 3)
end

---@param results Row[]
---@return Block[]
local function energy(results)
  local rows = tables.map(results, function(row)
    local amounts = tables.map({ "watts", "joules", "per_watt" }, function(name)
      return row[name] and text.figure(row[name]) or ""
    end)
    return row.watts and tables.join({ wording.heading(row), wording.size(row) }, amounts)
  end)
  local columns = tables.map({ "watts", "joules", "GFLOP/s per watt" }, blocks.numeric)
  return blocks.section("Energy", rows[1] and {
    blocks.paragraph("Of the CPU packages and DRAM only, so less than the machine draws."),
    blocks.table(tables.join({ "benchmark", "size" }, columns), rows),
  } or {})
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local results = evidence.document.results
  local content = { results[1] and blocks.paragraph(METHOD) }
  for _, first in ipairs(tables.distinct(results, wording.key)) do
    content = tables.join(content, of_benchmark(results, first))
  end
  return tables.join(blocks.section("All results", content), energy(results))
end
