-- The back ends. Each other Lua file here gives one, or a list of those that share their code.
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")
local tables = require("support.tables")
local text = require("support.text")

local backends = {}

--- How a variant is built, placed and started.
---@class Backend
---@field name string As --backend and the rows have it.
---@field order number The first is the default.
---@field title? string As reports have it. The default needs none.
---@field declaration string The module in a benchmark's folder that declares it for this back end.
---@field parts? table<string, string> Its modules for "report", "reproduce", "inspect" and "plan".

---@type Backend[]?
local known

--- In their order.
---@return Backend[]
function backends.all()
  if not known then
    local lists = tables.map(files.lua_names(host.share_dir .. "/search/backends"), function(name)
      local module = name ~= "all" and require("search.backends." .. name) or {}
      return module.name and { module } or module
    end)
    known = tables.ranked(tables.join(table.unpack(lists)), function(backend)
      return -backend.order
    end)
  end
  return known
end

--- An unknown name is a usage failure.
---@param word? string Of --backend, or of a row.
---@return Backend
function backends.find(word)
  local all = backends.all()
  return not word and all[1]
    or tables.named(all, word:lower())
    or failure.usage("%s", text.unknown("back end", word, tables.field(all, "name")))
end

--- What a back end adds to a command, if anything. It is loaded only by that command.
---@param backend Backend
---@param part "report"|"reproduce"|"inspect"|"plan"|"user"
---@return any?
function backends.part(backend, part)
  local module = (backend.parts or {})[part]
  return module and (require(module))
end

return backends
