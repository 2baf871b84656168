-- Errors meant for the user. The command line prints the message and exits with the status.
local failure = {}

---@class Failure
---@field status integer exit status
---@field message string

local Failure = {
  ---@param self Failure
  __tostring = function(self)
    return self.message
  end,
}

---@param status integer
---@return fun(format: string, ...: any)
local function raiser(status)
  return function(format, ...)
    error(setmetatable({ status = status, message = format:format(...) }, Failure))
  end
end

--- The work was tried and failed.
failure.work = raiser(1)

--- Bad usage or bad input.
failure.usage = raiser(2)

failure.interrupted = raiser(130)

--- Tells a Failure from a bug.
---@param raised any
---@return boolean
function failure.is(raised)
  return getmetatable(raised) == Failure
end

return failure
