-- The OpenCL devices.
local failure = require("support.failure")

local devices = {}

---@class Device
---@field index integer what --device takes, from 0
---@field name string
---@field driver string

---@return Device
function devices.choose(_)
  return failure.usage("no OpenCL device found") --[[@as Device]]
end

return devices
