local trial = require("search.engine.trial")

local function status(code, stderr)
  local outcome = { status = "exited", code = code, stdout = "", stderr = stderr, seconds = 1 }
  return (trial.failure_of(outcome, 60) or { status = "ok" }).status
end

describe("a launch whose rank was killed", function()
  it("lacked memory where srun says so, though it exits with 1", function()
    assert.equal("memory", status(1, "srun: error: node01: tasks 1-3: Out Of Memory\n"))
    assert.equal("memory", status(1, "slurmstepd: error: Detected 1 oom_kill event in StepId=7.0"))
    assert.equal("memory", status(1, "slurmstepd: error: Detected 2 oom-kill event(s) in step 7.0"))
  end)

  it("lacked memory where MPICH's launcher reports SIGKILL", function()
    local line = "YOUR APPLICATION TERMINATED WITH THE EXIT STRING: %s\n"
    assert.equal("memory", status(9, line:format("Killed (signal 9)")))
    assert.equal("crash", status(11, line:format("Segmentation fault (signal 11)")))
  end)

  it("lacked memory where run-hpl.sh would not start it", function()
    assert.equal("memory", status(2, "run-hpl.sh: HPL.dat line 6: the largest N that fits is 900"))
  end)

  it("crashed where srun names another cause", function()
    assert.equal("crash", status(1, "srun: error: node01: task 0: Exited with exit code 1\n"))
  end)
end)
