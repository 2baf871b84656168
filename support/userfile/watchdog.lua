-- Users' Lua runs in the tuner's process. This keeps it within the budget, and lets signals end it.
local host = require("host")
local secrets = require("support.secrets")
local strings = require("support.userfile.strings")

local watchdog = {}

local MAX_STEPS = 100000000 -- These take a second or two.

--- What all of users' code may still take once the budget is spent or an interrupt has come. The
--- winner's source has to be rendered then.
local overtime_seconds = 1

local budget_end, is_watching = math.huge, false
local trial_end ---@type number?

local OWN = { find = string.find, match = string.match, gmatch = string.gmatch, gsub = string.gsub }
local OWN_OS = { execute = os.execute, getenv = os.getenv }

--- Takes the place of os.execute, which ignores SIGINT while it waits.
---@param command? string
---@return any ...
local function execute(command)
  if not command then
    return OWN_OS.execute()
  end
  return assert(io.popen(command, "w")):close()
end

local USERS_OS = { execute = execute, getenv = secrets.getenv }

--- Replaces functions in Lua's own libraries. A file's globals would not do, since the methods of
--- strings are always looked up in `string`.
---@param functions table<string, function>
---@param system table<string, function>
local function install(functions, system)
  for name, replacement in pairs(functions) do
    rawset(string, name, replacement)
  end
  for name, replacement in pairs(system) do
    rawset(os, name, replacement)
  end
end

---@param deadline number of the whole command
function watchdog.end_by(deadline)
  budget_end = deadline
end

--- Calls into a user's file that `action` makes end at this deadline, with no overtime.
---@param deadline number
---@param action function
---@param ... any
---@return any
function watchdog.within_trial(deadline, action, ...)
  trial_end = deadline
  local _ <close> = setmetatable({}, {
    __close = function()
      trial_end = nil
    end,
  })
  return action(...)
end

--- As host.watched_call. A call within another is under that one's limits.
---@param handler fun(raised: any): any
---@param action function
---@param ... any
---@return "returned"|"raised"|"stopped"|"endless" ending
---@return any result
---@return any second_result
function watchdog.call(handler, action, ...)
  if is_watching then
    local finished, result, second_result = xpcall(action, handler, ...)
    return finished and "returned" or "raised", result, second_result
  end
  local start, spare = host.now(), trial_end and 0 or overtime_seconds
  if not trial_end and spare <= 0 then
    return "stopped"
  end
  local deadline = trial_end or math.max(budget_end, start) + spare
  is_watching = true
  install(strings, USERS_OS)
  local ending, result, second_result =
    host.watched_call(deadline, start + spare, MAX_STEPS, handler, action, ...)
  install(OWN, OWN_OS)
  is_watching = false
  if not trial_end then
    local counted_from = host.interrupted() and start or math.max(start, budget_end)
    overtime_seconds = overtime_seconds - math.max(host.now() - counted_from, 0)
  end
  return ending, result, second_result
end

return watchdog
