-- Matrix multiplication.

---@type About
return { title = "GEMM", order = 20, is_default = true }
