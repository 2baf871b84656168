-- The dot product of two vectors: a whole benchmark, as small as one can be.

---@type About
return { title = "Dot product", order = 35, aliases = { "ddot" } }
