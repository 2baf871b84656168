-- Finds the builds in a tune's folder that answer the present request.
local Build = require("search.backends.fpga.build")
local Space = require("search.engine.space")
local design = require("search.backends.fpga.design")
local design_file = require("search.backends.fpga.design_file")
local failure = require("support.failure")
local files = require("support.files")
local planner = require("search.backends.fpga.planner")
local tables = require("support.tables")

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
  if design.broken_rules(build.scope.design, build.config)[1] then
    return false
  end
  return build.stage == "report"
    or not pins.fmax
    or tables.index(planner.clocks(pins), build.fmax) ~= nil
end

--- The build that a folder's design.json names, at the present size.
---@param scope BuildScope
---@param stage "report"|"hardware"
---@param file DesignFile
---@param problem Config
---@return Build?
local function named_by(scope, stage, file, problem)
  if
    file.benchmark ~= scope.design.name
    or stage == "hardware" and not (file.fmax_mhz and file.seed)
  then
    return nil
  end
  local pins = Space.pins_of(tables.merge(file.config, problem))
  local config = failure.attempt(design.config, scope.design, scope.target, pins)
  return config and Build.new(scope, stage, config, { fmax = file.fmax_mhz, seed = file.seed })
end

--- A folder counts if the design that it names is the circuit that it holds. The others are left as
--- they are.
---@param scope BuildScope
---@param stage "report"|"hardware"
---@param pins Pins
---@param problem Config
---@return Build[]
return function(scope, stage, pins, problem)
  local folder = scope.root .. "/" .. Build.FOLDERS[stage]
  local names = files.kind(folder) == "directory" and files.list(folder) or {}
  return tables.map(names, function(name)
    local file = design_file.read(folder .. "/" .. name)
    local build = file and named_by(scope, stage, file, problem)
    return build and files.basename(build.name) == name and obeys(build, pins) and build or nil
  end)
end
