-- Reads the journal of a tune's folder, and writes nothing there.
local Journal = require("results.journal")
local failure = require("support.failure")
local files = require("support.files")

---@param folder string
---@return Journal
return function(folder)
  local path, kind = folder .. "/journal.jsonl", files.kind(folder)
  if kind ~= "directory" then
    local problem = kind and "is not a folder" or "does not exist"
    failure.usage("%s %s; name the folder that a tune wrote", folder, problem)
  elseif files.kind(path) ~= "file" then
    failure.usage("%s has no journal.jsonl; name the folder that a tune wrote", folder)
  end
  local journal = Journal.read(path)
  if not journal:last({ type = "session" }) then
    failure.usage("%s holds no tune yet", path)
  end
  return journal
end
