-- Calls a function that must refuse its input as bad usage. Returns the message.
return function(action, ...)
  local accepted, raised = pcall(action, ...)
  assert(not accepted, "it was not refused")
  assert(raised.status == 2, tostring(raised))
  return raised.message
end
