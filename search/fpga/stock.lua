-- Finds the builds in a tune's folder that answer the present request.
local Build = require("search.fpga.build")
local Space = require("search.engine.space")
local design = require("search.fpga.design")
local design_file = require("search.fpga.design_file")
local files = require("support.files")
local planner = require("search.fpga.planner")
local tables = require("support.tables")

local stock = {}

--- They state the problem, and are not searched.
local PROBLEM = { "n", "batch", "type" }

--- A configuration as --set would give it.
---@param config Config
---@return Pins
function stock.pins_of(config)
  local pins = {}
  for name, value in pairs(config) do
    pins[name] = { tostring(value) }
  end
  return pins
end

--- The parameters of a configuration that state its problem.
---@param config Config
---@return Config
function stock.problem_of(config)
  local problem = {}
  for _, name in ipairs(PROBLEM) do
    problem[name] = config[name]
  end
  return problem
end

--- Raises where the design does not allow these values.
---@param scope BuildScope
---@param pins Pins
---@return Config
function stock.config_of(scope, pins)
  return design.space(scope.design, scope.target, pins):nearest({}) --[[@as Config]]
end

---@param build Build
---@param pins Pins
---@return boolean
local function obeys(build, pins)
  for _, parameter in ipairs(build.scope.design.parameters(build.scope.target)) do
    local allowed = tables.map(pins[parameter[1]] or {}, function(word)
      return Space.parse_value(parameter, word)
    end)
    if allowed[1] and not tables.index(allowed, build.config[parameter[1]]) then
      return false
    end
  end
  return build.stage == "report"
    or not pins.fmax
    or tables.index(planner.clocks(pins), build.fmax) ~= nil
end

--- A folder counts if the design that it names, at the present size, is the circuit that it holds.
--- The others are left as they are.
---@param scope BuildScope
---@param stage "report"|"hardware"
---@param pins Pins
---@param problem Config
---@return Build[]
function stock.list(scope, stage, pins, problem)
  local folder = scope.root .. "/" .. Build.FOLDERS[stage]
  local names = files.kind(folder) == "directory" and files.list(folder) or {}
  return tables.map(names, function(name)
    local file = design_file.read(folder .. "/" .. name)
    if not (file and file.benchmark == scope.design.name) then
      return nil
    end
    local is_valid, build = pcall(function()
      local config = stock.config_of(scope, stock.pins_of(tables.merge(file.config, problem)))
      return Build.new(scope, stage, config, { fmax = file.fmax_mhz, seed = file.seed })
    end)
    return is_valid and files.basename(build.name) == name and obeys(build, pins) and build or nil
  end)
end

return stock
