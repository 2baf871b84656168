-- The HPL.dat of a tune. It follows from a row, so a report can show it from the journal alone.
local hpl_files = require("search.benchmarks.hpl.files")

---@param row Row hpl's emitted one
---@param machine Machine
---@return string
return function(row, machine)
  local subtitle = ("%s%s, layout %s; start it with run-hpl.sh"):format(
    (row.nodes or 1) > 1 and row.nodes .. " nodes of " or "",
    machine.cpu,
    row.config.layout
  )
  return hpl_files.dat(row.config, "Tuned by Flopsmith for " .. row.binary, subtitle)
end
