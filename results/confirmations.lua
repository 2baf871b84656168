-- The attempts of --confirm in words, for the terminal and the reports.
local tables = require("support.tables")
local text = require("support.text")
local wording = require("results.wording")

local confirmations = {}

local ENDINGS = { interrupted = "was interrupted", unfinished = "was killed, or is still running" }

---@param attempt Confirmation
---@return string
local function ending(attempt)
  local measured = attempt.measured
  return measured and ("passed at %s %s"):format(text.figure(measured.value), measured.unit)
    or ENDINGS[attempt.status]
    or ("failed (%s: %s)"):format(attempt.status, attempt.cause)
end

---@param attempt Confirmation
---@param emitted Row
---@return string
function confirmations.describe(attempt, emitted)
  local is_current = attempt.files_sha256 == emitted.files_sha256
  local subject = is_current and "this HPL.dat"
    or ("an earlier tune's winner (%s)"):format(wording.hpl_shape(attempt.config))
  local when = attempt.started and ", " .. wording.time(attempt.started) or ""
  return ("a run of %s %s%s; see %s"):format(subject, ending(attempt), when, attempt.log)
end

--- The last attempt that passed, of the emitted files if they have one.
---@param emitted Row
---@return Confirmation?
function confirmations.last_pass(emitted)
  return table.remove(tables.filter(emitted.confirmations or {}, function(attempt)
    return attempt.measured
      and (emitted.basis == "predicted" or attempt.files_sha256 == emitted.files_sha256)
  end))
end

--- The last attempt, unless it passed.
---@param emitted? Row
---@return Confirmation?
function confirmations.last_failure(emitted)
  local last = table.remove(tables.join(emitted and emitted.confirmations or {}))
  return last and not last.measured and last or nil
end

return confirmations
