-- Tidies a folder in which someone's HPL has run. What that program wrote itself is never removed.
local files = require("support.files")
local tables = require("support.tables")

local leftovers = {}

--- Removes a folder that is empty.
---@param path string
---@return string? path Nil unless the folder stays.
function leftovers.prune(path)
  if files.kind(path) and files.list(path)[1] then
    return path
  end
  -- NFS may still show a file that was open.
  pcall(files.remove, path)
  return nil
end

--- Removes a file that has these bytes.
---@param path string
---@param bytes? string
local function remove_unchanged(path, bytes)
  if bytes and files.read_regular(path, #bytes) == bytes then
    files.remove(path)
  end
end

---@param folder string
---@param inputs table<string, string> What was written there for the run, by relative path.
---@return string? folder Nil unless it holds other files too.
function leftovers.remove_inputs(folder, inputs)
  for name, bytes in pairs(inputs) do
    remove_unchanged(folder .. "/" .. name, bytes)
    if files.dirname(name) ~= "." then
      leftovers.prune(folder .. "/" .. files.dirname(name))
    end
  end
  return leftovers.prune(folder)
end

---@param work string
---@param folder string It has the originals.
local function remove_copies(work, folder)
  for _, name in ipairs(files.list(work)) do
    local copy, original = work .. "/" .. name, folder .. "/" .. name
    if name:find("^kind%-%d+$") and files.kind(copy) == "directory" then
      remove_copies(copy, original)
    elseif files.kind(original) == "file" then
      remove_unchanged(copy, (files.read(original)))
    end
  end
  leftovers.prune(work)
end

--- The working folders that run-hpl.sh has made for hpcc or a wrapper.
---@param folder string That of the script.
---@return string[] paths
function leftovers.work_folders(folder)
  return tables.map(files.list(folder), function(name)
    return name:find("^hpl%-run%.%w%w%w%w%w%w$") and folder .. "/" .. name or nil
  end)
end

--- Does what run-hpl.sh would have done, had it not been killed.
---@param work string One of its working folders.
---@return string output What hpcc had written.
function leftovers.finish(work)
  local output = files.read(work .. "/hpccoutf.txt") or ""
  files.remove(work .. "/hpccoutf.txt")
  files.remove(work .. "/hpccinf.txt")
  remove_copies(work, files.dirname(work))
  return output
end

return leftovers
