-- The transpose of a distributed matrix.

---@type About
return { title = "PTRANS", order = 60 }
