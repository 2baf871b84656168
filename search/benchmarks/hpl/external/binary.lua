-- Finds the program that --hpl names, and recognises one that was built for another MPI.
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")
local text = require("support.text")

local binary = {}

---@class HplBinary
---@field path string Absolute.
---@field sha256 string
---@field mpi? string The MPI that it links, where its bytes tell.

local LOG_BYTES = 2000

-- MPIs and the loader say these when a program cannot join the job.
local START_FAILURES = { "MPI_Init", "MPIR_Init", "PMIx?[_ ]", "shared libraries: libmpi" }

local REMEDIES = {
  slurm = " and give --launcher mpirun, or name its plugin (srun --mpi=list) in SLURM_MPI_TYPE",
  flux = " and give --launcher mpirun",
}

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

--- HPL says this when it sees fewer ranks than its grid has, and a launch always starts enough.
---@param log? string
---@return string? message
function binary.complaint_of_ranks(log)
  log = log or ""
  return log:match("Need at least %d+ processes[%a ]*%f[%A]")
    or log:match("the grid %d+ x %d+ needs %d+ ranks, but 1 was started") -- Flopsmith's own xhpl
end

---@param log string
---@return boolean
function binary.failed_to_start(log)
  for _, sign in ipairs(START_FAILURES) do
    if log:find(sign) then
      return true
    end
  end
  return false
end

--- Says that the binary is built for another MPI than the launcher's, and what to do.
---@param platform Platform
---@param program HplBinary
---@return string
function binary.mpi_advice(platform, program)
  local launcher = platform.tools.mpirun
  return ("built for another MPI than that of %s%s. Name its own MPI's mpirun in MPIRUN%s"):format(
    launcher.version:find(launcher.name, 1, true) and launcher.version or launcher.name,
    program.mpi and ": it links " .. program.mpi or "",
    REMEDIES[launcher.kind] or ""
  )
end

--- Ends the tune if this trial shows ranks that did not find each other.
---@param platform Platform
---@param program HplBinary
---@param result Trial
function binary.refuse_lone_ranks(platform, program, result)
  local complaint = binary.complaint_of_ranks(result.log)
  if complaint then
    local format = '%s was started on %s, but each ran alone and said "%s".\nIt was %s'
    local ranks = text.counted(result.config.p * result.config.q, "rank")
    failure.work(format, program.path, ranks, complaint, binary.mpi_advice(platform, program))
  end
end

--- Ends a tune whose binary has passed on one rank only, which would else emit a 1 x 1 grid.
---@param platform Platform
---@param program HplBinary
---@param crash Trial A trial on several ranks.
function binary.refuse_one_rank(platform, program, crash)
  local format = "%s passed on one rank, but never on more. On %d x %d it printed:\n%s\n"
    .. "Most likely it was %s. To tune one rank, give --layout node"
  local log = (crash.log or ""):sub(1, LOG_BYTES):gsub("%s+$", "")
  local advice = binary.mpi_advice(platform, program)
  failure.work(format, program.path, crash.config.p, crash.config.q, log, advice)
end

return binary
