-- What each figure was measured with: the configuration, the source and how it was built.
local blocks = require("results.blocks")
local tables = require("support.tables")
local wording = require("results.wording")

---@param words? string
---@return Prose?
local function code(words)
  return words and blocks.text("`%s`", words)
end

---@param row Row with a kernel
---@return Prose
local function source(row)
  local kernel = row.kernel
  local has_lost = (row.config.kernel or "generated") ~= "generated" and row.benchmark == "gemm"
  local role = row.benchmark == "hpl" and row.backend == "c" and ", of the solver's update"
    or has_lost and ", the best generated kernel, which lost to the library"
    or ""
  local format = kernel.library and "`%s` (built as `%s`)" or "`%s`"
  return blocks.text(format .. role, kernel.file, kernel.library)
end

--- Only the row that a search was for has these; the others came from the same runs.
---@param row Row
---@return Block[]
local function winner(row)
  if not (row.finalists or row.kernel or row.command or row.binary_sha256) then
    return {}
  end
  local kernel = row.kernel or {}
  local words = kernel.flags or kernel.options
  local flags = not kernel.command and words and table.concat(words, " ")
  return {
    blocks.heading(wording.heading(row), 3),
    blocks.facts({
      { "Configuration", wording.winner(row) },
      { "No effect", wording.no_effect(row) },
      { "Started at", wording.first_trial(row) },
      { "Not tried", row.untried_libraries and table.concat(row.untried_libraries, ", ") },
      { "Source", row.kernel and source(row) },
      { "SHA-256", code(kernel.sha256) },
      { "Compiler", kernel.compiler },
      { "Built with", code(kernel.command or row.build or flags) },
      { "Binary's SHA-256", code(row.binary_sha256) },
      { "Run as", code(row.command) },
    }),
  }
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local rows = tables.filter(evidence.document.results, function(row)
    return row.benchmark ~= "hpl" or row.metric ~= "emitted"
  end)
  return blocks.section("Winners", tables.join(table.unpack(tables.map(rows, winner))))
end
