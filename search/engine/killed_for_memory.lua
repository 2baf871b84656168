-- Whether a launcher says that a rank was killed for memory. Not all pass on its exit status.

-- A SIGKILL is taken for that of the out-of-memory killer.
local SIGNS = {
  "srun: error: [^\n]-: Out Of Memory", -- srun exits with 1
  "Detected %d+ oom[-_]kill event",
  "EXIT STRING: Killed %(signal 9%)", -- MPICH's mpirun exits with 9
  "the largest N that fits is %d", -- run-hpl.sh and the solver refuse before they would be
}

---@param output string of a launch that failed
---@return boolean
return function(output)
  for _, sign in ipairs(SIGNS) do
    if output:find(sign) then
      return true
    end
  end
  return false
end
