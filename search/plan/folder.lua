-- Writes a plan's files. It replaces only those of an earlier plan, and keeps any other.
local Folder = require("results.folder")
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")
local json = require("support.json")
local tables = require("support.tables")

local RECORD = "plan.json"

--- The hashes of what an earlier plan wrote here, by name.
---@param folder string
---@return table<string, string>
local function earlier_files(folder)
  local path = folder .. "/" .. RECORD
  local contents = files.kind(path) == "file" and files.read(path) or ""
  local document = json.decode(contents)
  local hashes = type(document) == "table" and document.files
  local is_ours = type(hashes) == "table" and hashes["HPL.dat"] and document.assumptions
  return is_ours and tables.merge(hashes, { [RECORD] = host.sha256(contents) }) or {}
end

---@param folder string
---@param texts table<string, string>
local function write(folder, texts)
  if files.kind(folder .. "/.lock") and not files.lock(folder .. "/.lock") then
    failure.usage("%s is in use by a tune; wait for it, or name another folder", folder)
  end
  local earlier = earlier_files(folder)
  -- An earlier plan's batch script or binary would not suit this one.
  local stale = tables.filter(files.list(folder), function(name)
    return earlier[name] and not texts[name]
  end)
  for _, name in ipairs(tables.join(stale, tables.keys(texts))) do
    local path = folder .. "/" .. name
    local old = files.kind(path) == "file" and files.read(path)
    local is_ours = old and (old == texts[name] or host.sha256(old) == earlier[name])
    if is_ours and not texts[name] then
      files.remove(path)
    elseif texts[name] and files.kind(path) and not is_ours then
      local spare = Folder.spare_name(path)
      files.rename(path, spare)
      io.stderr:write(("flopsmith: the earlier %s is kept as %s\n"):format(path, spare))
    end
    if texts[name] then
      files.write(path, texts[name], (name == RECORD or name == "HPL.dat") and "666" or "777")
    end
  end
end

---@param folder string
---@param texts table<string, string> by file name
---@param document table
---@return string json the document with the files' hashes, as plan.json has it
return function(folder, texts, document)
  local hashes = {}
  for name, contents in pairs(texts) do
    hashes[name] = host.sha256(contents)
  end
  local record = json.encode(tables.merge(document, { files = hashes }), { indent = true }) .. "\n"
  local written, cause = files.make_directory(folder)
  if written then
    written, cause = pcall(write, folder, tables.merge(texts, { [RECORD] = record }))
  end
  return written and record or failure.usage("--out: %s", tostring(cause))
end
