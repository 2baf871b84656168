-- A layout on its machine, for the terminal.
local machine_map = require("results.machine_map")
local tables = require("support.tables")

local COLUMNS = 100

--- Such as "0[0", "1", "2]", "-3": a rank's cores in brackets after its number, and unused ones.
---@param cell MapCell
---@return string[]
local function words_of(cell)
  local words = {}
  for index, core in ipairs(cell.cores) do
    local before, after = cell.cores[index - 1] or {}, cell.cores[index + 1] or {}
    words[index] = not core.rank and "-" .. core.cpu
      or (before.rank ~= core.rank and core.rank .. "[" or "")
        .. core.cpu
        .. (after.rank ~= core.rank and "]" or "")
  end
  return words
end

--- Names the domains that begin with this cell.
---@param cell MapCell
---@param before MapCell|{}
---@return string
local function label_of(cell, before)
  local is_new_package = cell.package ~= before.package
  return ("  %-11s %-9s %s"):format(
    is_new_package and "package " .. cell.package or "",
    (is_new_package or cell.numa ~= before.numa) and "NUMA " .. cell.numa or "",
    cell.l3 and ("L3 %-3d "):format(cell.l3) or ""
  )
end

---@param machine Machine
---@param layout Layout
---@return string
return function(machine, layout)
  local cells, lines = machine_map(machine, layout.ranks), {}
  for index, cell in ipairs(cells) do
    local label = label_of(cell, cells[index - 1] or {})
    lines[#lines + 1] = label
    for _, word in ipairs(words_of(cell)) do
      if #lines[#lines] + 1 + #word > COLUMNS then
        lines[#lines + 1] = (" "):rep(#label)
      end
      lines[#lines] = lines[#lines] .. " " .. word
    end
  end
  local idle = layout.name:find("even") and "; -CPU is left idle" or ""
  local title = ("Layout %s, as rank[CPUs]%s"):format(layout.name, idle)
  return table.concat(tables.join({ title }, lines), "\n") .. "\n"
end
