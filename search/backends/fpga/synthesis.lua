-- Runs the vendor's compiler, here or through the site's build command.
local files = require("support.files")
local host = require("host")
local tables = require("support.tables")
local text = require("support.text")

local synthesis = {}

--- The command that asks each for its version.
synthesis.COMPILERS = { intel = { "aoc", "-version" }, xilinx = { "v++", "--version" } }

local VERSION_SECONDS = 120
local PROGRESS_SECONDS = 300 -- or a day of synthesis fills a log
local GRACE_SECONDS = 5 -- for srun or flux to cancel its job
local TIMED_OUT, KILLED = 124, 137 -- as timeout(1) reports them

--- The vendor's compiler with its version, such as "v++ v2020.2 (64-bit)".
---@param board Board
---@return string? compiler nil unless it is on PATH
function synthesis.compiler(board)
  local argv = synthesis.COMPILERS[board.vendor]
  if not files.which(argv[1]) then
    return nil
  end
  local outcome = host.run({ { argv = argv, timeout = VERSION_SECONDS } })[1]
  local output = outcome.code == 0 and outcome.stdout .. outcome.stderr or ""
  local version = output:sub(1, 2000):match("%w[^\r\n]-%d+%.%d[^\r\n]*") or "of unknown version"
  return version:find(argv[1], 1, true) and version or argv[1] .. " " .. version
end

--- "crash" is a job that was ended from outside, as at a queue's time limit.
---@param build Build
---@param outcome Outcome of the command that ran or submitted it
---@param limit number seconds
---@return Status? nil where nothing is known of the design
local function status_of(build, outcome, limit)
  local state = build:state()
  if build:has_succeeded() then
    return "ok"
  elseif outcome.status == "interrupted" or not state.host then
    return nil
  elseif not state.code then
    return outcome.code ~= 0 and not host.interrupted() and "crash" or nil
  elseif state.code == TIMED_OUT or state.code == KILLED and state.seconds >= limit then
    return "timeout"
  end
  return state.code == KILLED and "memory" or "compile"
end

---@param build Build
---@param command Command
---@param outcome Outcome
---@return string
local function complaint(build, command, outcome)
  local line = table.concat(tables.map(command.argv, text.shell_quote), " ")
  local cause = outcome.code == 0
      and "returned before the build ended; fpga_build must wait, as sbatch --wait does"
    or ("failed (%s)"):format(outcome.code and "exit status " .. outcome.code or outcome.status)
  local setup = files.read(build.path .. "/setup.log") or ""
  local said = (outcome.stdout .. outcome.stderr .. setup):sub(-1000)
  return (("%s %s\n%s"):format(line, cause, said):gsub("%s+$", ""))
end

--- Runs builds that are prepared, and settles those that come to an end.
---@param session Session
---@param builds Build[]
---@param limits SynthesisLimits
---@param compiler string
---@return string? trouble with the site's build command, which left a build open
function synthesis.run(session, builds, limits, compiler)
  local prefix = session.platform.site and session.platform.site.fpga_build or {}
  local commands = tables.map(builds, function(build)
    local argv = tables.join(prefix, { build.path .. "/build.sh" })
    return { argv = argv, cwd = build.path, grace = prefix[1] and GRACE_SECONDS }
  end)
  local shown = host.now()
  local function tick()
    if host.now() >= shown + PROGRESS_SECONDS then
      shown = host.now()
      session.store.progress:show()
    end
  end
  local outcomes, trouble = host.run(commands, limits.jobs, tick), nil
  for index, build in ipairs(builds) do
    local status = status_of(build, outcomes[index], limits.seconds)
    if status == "crash" then
      local said = complaint(build, commands[index], outcomes[index])
      files.append(build.path .. "/build.log", said .. "\n")
    elseif status and status ~= "ok" then
      session.runner.cache:require_space(build:log():sub(-4000))
    end
    if status then
      build:settle({ status = status, compiler = compiler, limit = limits.seconds })
    elseif not host.interrupted() then
      trouble = trouble or complaint(build, commands[index], outcomes[index])
    end
  end
  return trouble
end

return synthesis
