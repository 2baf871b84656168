---@meta host.hpl_dat
-- The HPL.dat reader, written in C. Use it through search.benchmarks.hpl.dat.
local reader = {}

---@param text string
---@return HplDat?
---@return string? cause
function reader.parse(text) end

---@param path string
---@return HplDat?
---@return string? cause
function reader.read(path) end

return reader
