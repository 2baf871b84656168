-- The program that --hpl names.
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")

local binary = {}

---@class HplBinary
---@field path string absolute
---@field sha256 string
---@field mpi? string the one that it links, where its bytes tell

---@param bytes string
---@return string?
local function linked_mpi(bytes)
  local is_mpich = bytes:find("libmpich", 1, true) or bytes:find("libmpi.so.12", 1, true)
  return bytes:find("ompi_mpi_comm_world", 1, true) and "Open MPI"
    or is_mpich and "MPICH or a relative, such as Intel MPI"
    or nil
end

--- A bare name is looked for in the current folder, then in PATH.
---@param name string
---@return HplBinary
function binary.find(name)
  if name == "" then
    failure.usage("--hpl needs the path of an xhpl or hpcc")
  end
  local path = files.kind(name) ~= "file" and files.which(name) or files.absolute(name)
  if not files.kind(path) then
    failure.usage("--hpl: %s was not found", name)
  elseif files.kind(path) == "directory" then
    failure.usage("--hpl: %s is a folder; name the program in it", name)
  elseif not files.which(path) then
    failure.usage("--hpl: %s is not executable", name)
  end
  local bytes, message = files.read(path)
  bytes = bytes or failure.usage("--hpl: %s", message)
  return { path = path, sha256 = host.sha256(bytes), mpi = linked_mpi(bytes) }
end

return binary
