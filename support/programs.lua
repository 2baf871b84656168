-- Short questions to other programs, such as for their version.
local failure = require("support.failure")
local host = require("host")
local tables = require("support.tables")

local programs = {}

local ANSWER_SECONDS = 20

--- Runs one to its end. An interrupt is raised.
---@param command Command with a time limit of its own, or the usual one
---@return Outcome
function programs.ask(command)
  local outcome = host.run({ tables.merge({ timeout = ANSWER_SECONDS }, command) })[1]
  if outcome.status == "interrupted" then
    failure.interrupted("interrupted")
  end
  return outcome
end

--- Why it failed, in one line.
---@param outcome Outcome
---@return string
function programs.complaint(outcome)
  return outcome.stderr:match("%w[^\n]*") or outcome.status
end

return programs
