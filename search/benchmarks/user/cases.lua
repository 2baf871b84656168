-- The sizes and inputs on which a variant of a user's kernel is verified.
local arguments = require("search.benchmarks.user.arguments")
local fields = require("support.userfile.fields")
local parameters = require("search.benchmarks.user.parameters")
local tables = require("support.tables")

local cases = {}

---@class Case
---@field n integer
---@field draw integer which random contents
---@field arguments Argument[]
---@field is_timed? boolean

local SMALL_SIZES = { 67, 17, 5 }
local MAX_SIZES = 32

--- Odd and even neighbours, such as 1023 and 1000 for 1024, and small odd sizes.
---@param n integer
---@return integer[]
local function usual_sizes(n)
  local unit = tonumber("1" .. ("0"):rep(#tostring(n - 1) - 1))
  local sizes = tables.join({ n - 1, (n - 1) // unit * unit }, SMALL_SIZES)
  return tables.filter(sizes, function(size)
    return size >= 1 and size < n
  end)
end

---@param source Source
---@param n integer
---@return integer[] sizes n, and then the others from the largest down
local function sizes_of(source, n)
  local sizes, trail = source:value("check_sizes", n) or usual_sizes(n), { "check_sizes" }
  if #fields.expect_each(source, trail, "check_sizes", sizes, "count") > MAX_SIZES then
    source:refuse(trail, "there may be at most %d check_sizes", MAX_SIZES)
  end
  sizes = tables.ranked(tables.map(sizes, math.tointeger), math.abs)
  return tables.distinct(tables.join({ n }, sizes))
end

--- Gives a configuration's cases, the timed one first. Sizes that its constraints rule out are left
--- out. The last size comes twice, which catches a kernel that remembers inputs or results.
---@param source Source
---@param backend string
---@return fun(config: Config, target: Target): Case[]
function cases.of(source, backend)
  local constraints, lists = parameters.constraints(source, backend), {}
  local function allows(config, target)
    return not tables.find(tables.keys(constraints), function(name)
      return not constraints[name](config, target)
    end)
  end
  return function(config, target)
    local list = tables.map(sizes_of(source, config.n), function(n)
      if allows(tables.merge(config, { n = n }), target) then
        lists[n] = lists[n] or arguments.read(source, n)
        return { n = n, draw = 0, arguments = lists[n], is_timed = n == config.n }
      end
    end)
    return tables.join(list, { tables.merge(list[#list], { draw = 1, is_timed = false }) })
  end
end

return cases
