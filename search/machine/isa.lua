-- Which vector instructions to generate, by feature flags alone: model numbers go out of date.
local isa = {}

---@class Isa
---@field name "avx512"|"avx2"|"neon"|"portable"
---@field needs string[] feature flags
---@field vector_bytes integer
---@field vector_registers integer

--- Best first. The last needs nothing, and assumes what SSE2 has.
---@type Isa[]
local ISAS = {
  {
    name = "avx512",
    needs = { "avx512f", "avx2", "fma" },
    vector_bytes = 64,
    vector_registers = 32,
  },
  { name = "avx2", needs = { "avx2", "fma" }, vector_bytes = 32, vector_registers = 16 },
  { name = "neon", needs = { "asimd" }, vector_bytes = 16, vector_registers = 32 },
  { name = "portable", needs = {}, vector_bytes = 16, vector_registers = 16 },
}

---@param features string[]
---@return Isa
function isa.best(features)
  local present = {}
  for _, feature in ipairs(features) do
    present[feature] = true
  end
  for _, candidate in ipairs(ISAS) do
    local runs = true
    for _, feature in ipairs(candidate.needs) do
      runs = runs and present[feature]
    end
    if runs then
      return candidate
    end
  end
  error("the portable ISA needs no feature")
end

return isa
