-- Generated C, built by a C compiler and run on the CPUs.

---@type Backend
return { name = "c", order = 10, declaration = "c", parts = { user = "search.backends.c.user" } }
