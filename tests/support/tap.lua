-- Busted's output in the Test Anything Protocol. Its own leaves out an assertion that fails in a
-- set-up.
return function(options)
  local handler = require("busted.outputHandlers.TAP")(options)
  require("busted").subscribe({ "failure" }, handler.error)
  return handler
end
