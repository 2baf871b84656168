-- The peak rate of multiply-adds, which is the ceiling of every other rate.

---@type About
return { title = "FMA peak", order = 10, is_default = true, homonyms = { "n", "depth" } }
