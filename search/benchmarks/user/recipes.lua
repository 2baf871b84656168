-- How to build a user's C or OpenCL text.
local files = require("support.files")
local json = require("support.json")
local tables = require("support.tables")

local recipes = {}

--- Ends a header that includes itself by ever longer paths.
local MAX_DEPTH = 8

local FOLDER_OPTIONS = { "-I", "-iquote", "-isystem", "-idirafter", "-L" }
local FILE_OPTIONS = { "-include", "-imacros" }

--- Makes the paths in compiler options lead from the benchmark file, as all its paths do.
---@param source Source
---@param flags string[]
---@return string[] flags
---@return string[] folders that are searched for headers
---@return string[] headers that are included first
local function located(source, flags)
  local list, folders, headers = {}, {}, {}
  for index, flag in ipairs(flags) do
    local previous = flags[index - 1]
    local glued = tables.find(FOLDER_OPTIONS, function(option)
      return #flag > #option and flag:sub(1, #option) == option
    end)
    local name = glued and flag:sub(#glued + 1) or flag
    local path = files.absolute(name:find("^/") and name or source.folder .. "/" .. name)
    local is_folder = (glued or tables.index(FOLDER_OPTIONS, previous))
      and files.kind(path) == "directory"
    local is_header = tables.index(FILE_OPTIONS, previous) and files.kind(path) == "file"
    list[index] = (is_folder or is_header) and (glued or "") .. path or flag
    folders[#folders + 1] = is_folder and (glued or previous) ~= "-L" and path or nil
    headers[#headers + 1] = is_header and path or nil
  end
  return list, folders, headers
end

--- What a text includes, in whichever branch. Where a macro names the header, any quoted word may.
---@param text string
---@return string[]
local function included_names(text)
  local names, directive = {}, text:find("#%s*include%s+[%a_]") and "" or "#%s*include%s*"
  for name in text:gmatch(directive .. '["<]([^"<>\n]+)[">]') do
    names[#names + 1] = name
  end
  return names
end

--- Every variant asks, and a library may have hundreds of headers.
---@type table<string, string[]>
local found = {}

--- The user's own headers that a text may include, found without a compiler. From now on they count
--- in the benchmark's fingerprint.
---@param source Source
---@param text string
---@param flags string[]
---@return string[] paths
function recipes.headers(source, text, flags)
  local _, folders, first = located(source, flags)
  local in_flags = tables.map(flags, function(flag)
    return flag:match('=["<](.+)[">]$')
  end)
  local paths, seen, own = {}, {}, tables.join(first, in_flags, included_names(text))
  local function find(names, folder, depth)
    for _, name in ipairs(names) do
      for _, place in ipairs(tables.join({ folder, source.folder }, folders)) do
        local path = files.absolute(name:find("^/") and name or place .. "/" .. name)
        if not seen[path] and depth < MAX_DEPTH and files.kind(path) == "file" then
          paths[#paths + 1], seen[path] = path, true
          find(included_names(files.read(path) or ""), files.dirname(path), depth + 1)
        end
      end
    end
    return paths
  end
  local key = json.encode({ source.folder, folders, own })
  found[key] = found[key] or find(own, source.folder, 0)
  return tables.map(found[key], function(path)
    return source:here(path)
  end)
end

--- The options of an OpenCL build.
---@param source Source
---@param text string
---@param flags string[]
---@return string[]
function recipes.opencl_options(source, text, flags)
  local has_headers = recipes.headers(source, text, flags)[1]
  return tables.join({ has_headers and "-I" .. source.folder }, (located(source, flags)))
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
  local search_path = recipes.headers(source, text, flags)[1] and { "-iquote", source.folder } or {}
  flags = located(source, flags)
  for _, flag in ipairs(flags) do
    if flag:find("^@?/") then
      source:here((flag:gsub("^@", "")))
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
    is_rebuilt = true,
  }
end

return recipes
