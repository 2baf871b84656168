-- GEMM's part of `reproduce`: its winner may be a library.

---@type ReproducePart
return {
  libraries = function(winner)
    local name = winner.rows[1].config.kernel
    return { name ~= "generated" and name or nil }
  end,
}
