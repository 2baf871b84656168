-- Runs its argument, which is Lua, where a scheduler has started it, and prints the result as JSON.
-- That code is given the allocation, read with the options --NAME=VALUE that follow.
require("tests.support.host")
local allocation = require("search.machine.cluster.allocation")
local cli = require("tests.support.cli")
local json = require("support.json")

local args = {}
for index = 2, #arg do
  local name, value = arg[index]:match("^%-%-(%a+)=(.*)")
  args[name] = value
end
local ok, result = pcall(function()
  return assert(load(arg[1]))(allocation.read(args))
end)
cli.remove_scratch()
print(json.encode(ok and result or { failure = tostring(result) }))
