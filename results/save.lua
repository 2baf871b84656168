-- Writes a file of --out. A different file of the same name is kept.
local Folder = require("results.folder")
local failure = require("support.failure")
local files = require("support.files")

---@param folder string
---@param name string
---@param text string
---@param mode? string
---@return string path
return function(folder, name, text, mode)
  local path = folder .. "/" .. name
  local _, refusal = failure.attempt(function()
    files.ensure_directory(folder)
    -- The same text keeps its time, so that make does not build again.
    if files.kind(path) == "file" and files.read(path) == text then
      return
    elseif files.kind(path) then
      Folder.keep_earlier(path)
    end
    files.write(path, text, mode)
  end)
  return refusal and failure.usage("--out: %s", refusal.message) or path
end
