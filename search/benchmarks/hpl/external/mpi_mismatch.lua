-- A binary that cannot work under the launcher's MPI. One rank alone may still pass, so a search
-- that only passed over the failures would crown a 1 x 1 grid.
local failure = require("support.failure")
local text = require("support.text")

local mpi_mismatch = {}

local LOG_BYTES = 2000

-- What MPIs and the loader say when a program cannot join the job.
local START_FAILURES = { "MPI_Init", "MPIR_Init", "PMIx?[_ ]", "shared libraries: libmpi" }

local REMEDIES = {
  slurm = " and give --launcher mpirun, or name its plugin (srun --mpi=list) in SLURM_MPI_TYPE",
  flux = " and give --launcher mpirun",
}

--- HPL says this when it sees fewer ranks than its grid has, and a launch always starts enough.
---@param log? string
---@return string? message
function mpi_mismatch.complaint(log)
  log = log or ""
  return log:match("Need at least %d+ processes[%a ]*%f[%A]")
    or log:match("the grid %d+ x %d+ needs %d+ ranks, but 1 was started") -- Flopsmith's own xhpl
end

---@param log string
---@return boolean
function mpi_mismatch.failed_to_start(log)
  for _, sign in ipairs(START_FAILURES) do
    if log:find(sign) then
      return true
    end
  end
  return false
end

--- The cause, and what to do.
---@param platform Platform
---@param binary HplBinary
---@return string
function mpi_mismatch.advice(platform, binary)
  local launcher = platform.tools.mpirun
  return ("built for another MPI than that of %s%s. Name its own MPI's mpirun in MPIRUN%s"):format(
    launcher.version:find(launcher.name, 1, true) and launcher.version or launcher.name,
    binary.mpi and ": it links " .. binary.mpi or "",
    REMEDIES[launcher.kind] or ""
  )
end

--- Ends the tune if this trial shows ranks that did not find each other.
---@param platform Platform
---@param binary HplBinary
---@param result Trial
function mpi_mismatch.refuse_lone_ranks(platform, binary, result)
  local complaint = mpi_mismatch.complaint(result.log)
  if complaint then
    local format = '%s was started on %s, but each ran alone and said "%s".\nIt was %s'
    local ranks = text.counted(result.config.p * result.config.q, "rank")
    failure.work(format, binary.path, ranks, complaint, mpi_mismatch.advice(platform, binary))
  end
end

--- Ends a tune whose binary has passed on one rank only.
---@param platform Platform
---@param binary HplBinary
---@param crash Trial on several
function mpi_mismatch.refuse_one_rank(platform, binary, crash)
  local format = "%s passed on one rank, but never on more. On %d x %d it printed:\n%s\n"
    .. "Most likely it was %s. To tune one rank, give --layout node"
  local log = (crash.log or ""):sub(1, LOG_BYTES):gsub("%s+$", "")
  local advice = mpi_mismatch.advice(platform, binary)
  failure.work(format, binary.path, crash.config.p, crash.config.q, log, advice)
end

return mpi_mismatch
