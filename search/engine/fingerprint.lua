-- Names the CPU, compilers, templates and timing code. Trials count only where it is the same.
local files = require("support.files")
local host = require("host")
local json = require("support.json")
local nodes = require("search.machine.cluster.nodes")
local tables = require("support.tables")

---@param path string
---@return string
local function hash_tree(path)
  if files.kind(path) ~= "directory" then
    return host.sha256(files.read(path) or "")
  end
  local hashes = tables.map(files.list(path), function(name)
    return name .. hash_tree(path .. "/" .. name)
  end)
  return host.sha256(table.concat(hashes))
end

--- Neither the host's name nor its CPU numbers count: a node of the same kind may resume.
---@param machine Machine
---@param tools Tools
---@return string
return function(machine, tools)
  local conditions = {
    nodes.traits(machine),
    tools.compilers,
    tools.libraries[1].version,
    hash_tree(host.share_dir .. "/templates"),
    hash_tree(host.lib_dir),
  }
  return host.sha256(json.encode(conditions)):sub(1, 16)
end
