-- The bandwidth of memory.

---@type About
return { title = "STREAM", order = 30 }
