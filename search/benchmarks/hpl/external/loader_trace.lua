-- Asks the dynamic loader where a binary's dgemm came from. Unlike a look at the file, this also
-- answers for a wrapper script, and for a preload that the loader passed over.
local files = require("support.files")

local loader_trace = {}

--- Empties the folder, and gives the variables that make each process write its trace there.
---@param folder string
---@return table<string, string>
function loader_trace.prepare(folder)
  files.remove(folder)
  files.ensure_directory(folder)
  return { LD_DEBUG = "bindings", LD_DEBUG_OUTPUT = folder .. "/process" }
end

--- Only a program's own call counts: libraries bind dgemm for routines that HPL never uses.
---@param trace string
---@return string? library
function loader_trace.dgemm_source(trace)
  for line in trace:gmatch("[^\n]+") do
    if line:find("`dgemm_?'") or line:find("`cblas_dgemm'", 1, true) then
      local caller, library = line:match("binding file (.-) %[%d+%] to (.-) %[%d+%]: ")
      if caller and caller ~= library and not caller:find("%.so[.%d]*$") then
        return library
      end
    end
  end
  return nil
end

---@param folder string
---@return string? library nil when no program took dgemm from a shared library
function loader_trace.read(folder)
  for _, name in ipairs(files.list(folder)) do
    local library = loader_trace.dgemm_source(files.read(folder .. "/" .. name) or "")
    if library then
      return library
    end
  end
  return nil
end

return loader_trace
