-- Usage: lua scripts/check_requires.lua FILE...
-- Fails where a module requires one above it, or where modules require each other in a circle.

--- From the bottom up. A module may require its own floor and those below.
local FLOORS = {
  "support",
  "generator",
  "results",
  "search.machine",
  "search.strategies",
  "search.engine",
  "search.backends",
  "search.benchmarks",
  "search.commands",
}

---@param module string
---@return integer? floor Nil for a module of C or of a library.
local function floor_of(module)
  for floor, prefix in ipairs(FLOORS) do
    if module:sub(1, #prefix + 1) == prefix .. "." then
      return floor
    end
  end
  return nil
end

---@type table<string, string[]>, string[], string[]
local required, modules, faults = {}, {}, {}

--- A name that is put together, as in require("search.commands." .. name), counts by its start.
---@param path string
local function read_module(path)
  local module, number = path:gsub("%.lua$", ""):gsub("/", "."), 0
  local own = floor_of(module)
  required[module], modules[#modules + 1] = {}, module
  faults[#faults + 1] = not own and path .. ": it is in none of the rooms" or nil
  for line in io.lines(path) do
    number = number + 1
    for other in line:gmatch("%f[%w_]require[%s(,]*[\"']([%w_.]+)") do
      table.insert(required[module], other)
      if own and (floor_of(other) or 0) > own then
        faults[#faults + 1] = ("%s:%d: %s is above %s"):format(path, number, other, FLOORS[own])
      end
    end
  end
end

--- A module's place in the chain of requires that is being followed, or 0 once it is done.
---@type table<string, integer>
local place = {}

---@param module string
---@param chain string[] The modules that have led here.
local function find_circles(module, chain)
  if not place[module] then
    table.insert(chain, module)
    place[module] = #chain
    for _, other in ipairs(required[module] or {}) do
      find_circles(other, chain)
    end
    place[table.remove(chain)] = 0
  elseif place[module] > 0 then
    local circle = table.concat(chain, " -> ", place[module])
    faults[#faults + 1] = ("a circle of requires: %s -> %s"):format(circle, module)
  end
end

for _, path in ipairs(arg) do
  read_module(path)
end
for _, module in ipairs(modules) do
  find_circles(module, {})
end
for _, fault in ipairs(faults) do
  io.stderr:write(fault, "\n")
end
os.exit(#faults == 0)
