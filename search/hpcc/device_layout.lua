-- The likely layout for ranks that send each other data from OpenCL devices.
local layouts = require("search.machine.layouts")
local tables = require("support.tables")

--- A CPU is divided by the ranks' binding. Other devices want one rank each, and two to talk.
---@param target Target
---@return Layout
return function(target)
  local enough = tables.filter(layouts.distinct(target.machine), function(layout)
    return #layout.ranks >= math.max(target.device.alike, 2)
  end)
  return target.device.kind ~= "cpu" and enough[#enough] or layouts.find(target.machine, "core")
end
