-- How to build a user's C text. The headers that it includes from beside the benchmark file count
-- in the build cache's key and in the benchmark's fingerprint.
local files = require("support.files")
local host = require("host")
local tables = require("support.tables")

local recipes = {}

--- Ends a header that includes itself by ever longer paths.
local MAX_DEPTH = 8

---@param source Source
---@param text string
---@param folder string where the text's own file is
---@param hashes table<string, string> by path, of those found so far
---@param depth integer
local function find_headers(source, text, folder, hashes, depth)
  for name in text:gmatch('#%s*include%s*"([^"\n]+)"') do
    for _, place in ipairs({ folder, source.folder }) do
      local path = files.absolute(name:find("^/") and name or place .. "/" .. name)
      if not hashes[path] and depth < MAX_DEPTH and files.kind(path) == "file" then
        local header = files.read(source:here(path)) or ""
        hashes[path] = host.sha256(header)
        find_headers(source, header, files.dirname(path), hashes, depth + 1)
      end
    end
  end
end

---@param source Source
---@param text string
---@return table<string, string> hashes by path
function recipes.note_headers(source, text)
  local hashes = {}
  find_headers(source, text, source.folder, hashes, 0)
  return hashes
end

--- A linker only looks in libraries for what came before them.
---@param flag string
---@return boolean
local function is_library(flag)
  return (flag:find("^%-l") or flag:find("^/.*%.a$") or flag:find("^/.*%.so[%d.]*$")) ~= nil
end

---@param source Source
---@param text string
---@param compiler Tool
---@param flags string[]
---@return Recipe
function recipes.new(source, text, compiler, flags)
  local hashes = recipes.note_headers(source, text)
  local search_path = next(hashes) and { "-iquote", source.folder } or {}
  for _, flag in ipairs(flags) do
    if flag:find("^/") and files.kind(flag) == "file" then
      hashes[source:here(flag)] = host.sha256(files.read(flag) or "")
    end
  end
  local options = tables.filter(flags, function(flag)
    return not is_library(flag)
  end)
  return {
    source = text,
    compiler = compiler,
    flags = tables.join(options, search_path),
    libraries = tables.join(tables.filter(flags, is_library), { "-lm" }),
    file_hashes = hashes,
  }
end

return recipes
