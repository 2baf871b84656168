-- The files that follow from the journal alone, which `tune` and `report` both write.
local hpcc_files = require("results.hpcc_files")
local json = require("support.json")
local report = require("results.report")
local tables = require("support.tables")

local outputs = {}

--- Texts by file name.
---@param document Document
---@return table<string, string>
function outputs.of(document)
  return tables.merge(hpcc_files.of(document.results, document.machine.cores), {
    ["results.json"] = json.encode(document, { indent = true }) .. "\n",
    ["report.md"] = report.markdown(document),
  })
end

---@param folder Folder
---@param texts table<string, string>
function outputs.write(folder, texts)
  for _, name in ipairs(tables.keys(texts)) do
    folder:write(name, texts[name])
  end
end

return outputs
