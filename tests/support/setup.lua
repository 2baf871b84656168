-- Loaded by busted before any spec.
require("tests.support.host")

local cli = require("tests.support.cli")
require("busted").subscribe({ "exit" }, function()
  cli.remove_scratch()
  return nil, true
end)
