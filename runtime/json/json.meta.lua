---@meta host.json
-- The JSON reader, written in C. Use it through support.json.
local reader = {}

---@param text string
---@param null any stands for null
---@param object_metatable table is given to every object
---@return any value
---@return string? cause
function reader.decode(text, null, object_metatable) end

return reader
