-- The dot product's section of the report.
local blocks = require("results.blocks")
local tables = require("support.tables")

---@type BenchmarkReport
return {
  section = function(document)
    local row = tables.find(document.results, function(each)
      return each.benchmark == "dot"
    end)
    local words = row and ("The winner adds %d products."):format(row.config.n)
    return words and blocks.section("Partial sums", { blocks.paragraph(words) }) or {}
  end,
}
