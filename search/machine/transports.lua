-- The ways in which MPI can move a large message between two processes of one node.
local files = require("support.files")
local host = require("host")
local tables = require("support.tables")

local transports = {}

---@class Transports
---@field present string[] the likely fastest first; "default" alone where MPI offers no choice
---@field missing table<string, string> why not, by name

--- Open MPI's single-copy mechanisms, in its own order of preference.
local MECHANISMS = { "xpmem", "cma", "knem" }

local PTRACE_SCOPE = "/proc/sys/kernel/yama/ptrace_scope"
local ADMIN_ONLY = 2

---@param name string
---@param root string
---@return string? reason
local function kernel_lacks(name, root)
  if name ~= "cma" then
    return not files.kind(root .. "/dev/" .. name) and "there is no /dev/" .. name or nil
  end
  local scope = tonumber(files.read(root .. PTRACE_SCOPE) or "") or 0
  return scope >= ADMIN_ONLY and "kernel.yama.ptrace_scope forbids it" or nil
end

--- Version 4 has them as choices of the component vader, and version 5 as components of smsc.
---@param info string what ompi_info says; empty for any other MPI
---@param root string "" or a stand-in for the file system's root
---@return Transports
function transports.read(info, root)
  local found, is_open_mpi = { present = {}, missing = {} }, info:find("mca:btl:")
  for _, name in ipairs(MECHANISMS) do
    local built = info:find("single_copy_mechanism:enumerator:value:%d+:" .. name)
      or info:find("mca:smsc:" .. name .. ":")
    found.missing[name] = not built and "this MPI does not offer it" or kernel_lacks(name, root)
    found.present[#found.present + 1] = not found.missing[name] and name or nil
  end
  table.insert(found.present, is_open_mpi and "none" or "default")
  return found
end

--- Asks the ompi_info beside the launcher, unless that is another MPI's.
---@return string
local function open_mpi_info()
  local chosen = os.getenv("MPIRUN") or ""
  local launcher = files.which(chosen) or files.which(chosen:match("%S+") or "mpirun")
  if not launcher then
    return ""
  end
  local query = { "--parsable", "--level", "9", "--param", "btl", "all", "--param", "smsc", "all" }
  local outcomes = host.run({
    { argv = { launcher, "--version" }, timeout = 20 },
    { argv = tables.join({ files.dirname(launcher) .. "/ompi_info" }, query), timeout = 20 },
  })
  local is_open_mpi = (outcomes[1].stdout or ""):find("Open ?[MR][PT][IE]")
  return is_open_mpi and outcomes[2].stdout or ""
end

local detected

--- Those of this machine and its MPI.
---@return Transports
function transports.detect()
  detected = detected or transports.read(open_mpi_info(), "")
  return detected
end

--- What chooses a transport, in either version of Open MPI.
---@param name string
---@return table<string, string>
function transports.environment(name)
  return name == "default" and {}
    or {
      OMPI_MCA_btl_vader_single_copy_mechanism = name,
      OMPI_MCA_smsc = name == "none" and "^" .. table.concat(MECHANISMS, ",") or name,
    }
end

--- For a benchmark.
---@return Parameter
function transports.parameter()
  local found = transports.detect()
  local reasons = tables.map(tables.keys(found.missing), function(name)
    return ("; not %s: %s"):format(name, found.missing[name])
  end)
  local doc = "single-copy mechanism of shared memory" .. table.concat(reasons)
  return { "transport", found.present, also = { "default" }, doc = doc }
end

return transports
