-- When no variant of a user's kernel passes, tells whether they agree with each other.
local tables = require("support.tables")

--- Of their distance from the reference: outputs nearer to each other than this agree.
local ALIKE = 1e-3

--- Errors below this may well be rounding.
local ROUNDING = 1e-2

---@param a table a Difference, with the n and draw of its case
---@param b table
---@return boolean
local function agree(a, b)
  local is_comparable = a.n == b.n and a.draw == b.draw and a.name == b.name and a.norm and b.norm
  local margin = is_comparable and ALIKE * a.norm
  return margin and math.abs(a.sketch - b.sketch) <= margin and math.abs(a.norm - b.norm) <= margin
end

---@param failed Trial[]
---@return string?
return function(failed)
  local wrong = tables.filter(failed, function(result)
    return result.status == "wrong"
  end)
  local differences = tables.field(tables.field(wrong, "details"), "difference")
  if #wrong == 0 or #differences < #wrong then
    return nil
  end
  local first, is_unanimous, worst = differences[1], #wrong > 1, 0
  for _, difference in ipairs(differences) do
    is_unanimous = is_unanimous and agree(first, difference)
    worst = math.max(worst, difference.error or math.huge)
  end
  local agreement = ("All %d variants that gave a result agree with each other"):format(#wrong)
    .. ", against the reference. "
  local advice = worst < ROUNDING
      and ("No error is above %.2g: if that is rounding, raise the field tolerance."):format(worst)
    or is_unanimous
      and "Suspect the reference or the tolerance, or else code that they all share."
  if first.n ~= wrong[1].config.n then
    local sizes = "If the kernel is only meant for some sizes, list them in check_sizes."
    advice = advice and advice .. " " .. sizes or sizes
  end
  return advice and (is_unanimous and agreement or "") .. advice or nil
end
