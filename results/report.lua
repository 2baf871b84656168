-- results.json as the terminal shows it.
local fpga = require("results.fpga")
local headlines = require("results.headlines")
local tables = require("support.tables")
local template = require("generator.template")
local text = require("support.text")
local wording = require("results.wording")

local report = {}

---@param document Document
---@param folder string
---@return string
function report.terminal(document, folder)
  return template.render("report/terminal.txt.in", {
    complete = document.complete,
    headlines = headlines.of(document),
    emitted = headlines.main_rows(document.results).emitted or false,
    folder = folder,
    text = text,
  })
end

--- Every row, with its configuration.
---@param document Document
---@return string
function report.rows(document)
  local values = { results = document.results, fpga = fpga, tables = tables }
  return template.render("report/rows.txt.in", tables.merge(wording, values))
end

return report
