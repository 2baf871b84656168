-- High-Performance Linpack: the solution of a dense linear system.

---@type About
return { title = "HPL", order = 80, aliases = { "linpack" }, is_default = true }
