-- A space given as the list of its configurations, such as a table of measurements.
local Space = require("search.engine.space")
local tables = require("support.tables")

---@class ListedSpace: Space
---@field rows Config[]
---@field tree table a level for each parameter, by value; the leaves are the rows
local ListedSpace = setmetatable({}, Space)
ListedSpace.__index = ListedSpace

--- In the tree, the value of a parameter that a row lacks.
local ABSENT = {}

---@param names string[]
---@param rows Config[] a row may lack parameters; of equal rows, the first counts
---@return ListedSpace
function ListedSpace.new(names, rows)
  local space = { names = names, values = {}, members = {}, orders = {}, rows = {}, tree = {} }
  for _, name in ipairs(names) do
    Space.allow(space --[[@as Space]], name, tables.field(rows, name))
  end
  for _, row in ipairs(rows) do
    local node = space.tree
    for level, name in ipairs(names) do
      local value = row[name] or ABSENT
      if not node[value] and level == #names then
        node[value], space.rows[#space.rows + 1] = row, row
      end
      node[value] = node[value] or {}
      node = node[value]
    end
  end
  return setmetatable(space, ListedSpace)
end

---@param wanted Config
---@param fixed? Config
---@param effort? integer
---@return Config?
function ListedSpace:nearest(wanted, fixed, effort)
  fixed, effort = fixed or {}, effort or math.maxinteger
  local function below(node, level)
    local name = self.names[level]
    if not node or not name then
      return node
    elseif fixed[name] then
      effort = effort - 1
      return below(node[fixed[name]], level + 1)
    end
    local row = wanted[name] == nil and below(node[ABSENT], level + 1) or nil
    for _, value in ipairs(self:order_near(name, wanted[name])) do
      if row or effort <= 0 then
        return row
      end
      row = below(node[value], level + 1)
    end
    return row or below(node[ABSENT], level + 1)
  end
  return below(self.tree, 1)
end

---@param node? table
---@param level integer
---@param point Config
---@return Config?
function ListedSpace:row_below(node, level, point)
  local name = self.names[level]
  if not node or not name then
    return node
  end
  return self:row_below(node[point[name]], level + 1, point)
    or node[ABSENT] and self:row_below(node[ABSENT], level + 1, point)
end

---@param point Config
---@return Config? row that has the same values, where it has any
function ListedSpace:admit(point)
  return self:row_below(self.tree, 1, point)
end

---@param random Random
---@return Config
function ListedSpace:sample(random)
  return random:pick(self.rows)
end

---@return fun(): Config?
function ListedSpace:each()
  local index = 0
  return function()
    index = index + 1
    return self.rows[index]
  end
end

return ListedSpace
