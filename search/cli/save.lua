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
  local saved, cause = pcall(function()
    assert(files.make_directory(folder))
    -- The same text keeps its time, so that make does not build again.
    if files.kind(path) == "file" and files.read(path) == text then
      return
    elseif files.kind(path) then
      Folder.keep_earlier(path)
    end
    files.write(path, text, mode)
  end)
  return saved and path or failure.usage("--out: %s", (tostring(cause):gsub("^%S+%.lua:%d+: ", "")))
end
