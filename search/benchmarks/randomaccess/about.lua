-- Updates at random places of a large table.

---@type About
return { title = "RandomAccess", order = 40 }
