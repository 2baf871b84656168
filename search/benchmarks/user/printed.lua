-- Reads the figure that a user's command printed, and verifies its output.
local Scope = require("search.benchmarks.user.scope")
local fields = require("support.userfile.fields")
local figures = require("search.benchmarks.user.figures")
local patterns = require("support.userfile.patterns")
local strings = require("support.userfile.strings")

local printed = {}

---@param source Source
---@param field "figure"|"verify"
---@return string[] captures
local function check_pattern(source, field)
  local pattern, trail = source.declared[field], { field }
  local captures = patterns.captures(pattern)
  if not captures then
    local format = "%s is no Lua pattern: write %% before each of ( ) [ %% to match, "
      .. "and %%S+ for a number"
    source:refuse(trail, format, field)
  elseif pattern:find("\\[dsSw.]") then
    local format = "%s is a Lua pattern, which has %%d, %%s and %%S for \\d, \\s and \\S"
    source:refuse(trail, format, field)
  end
  return captures --[[@as string[] ]]
end

---@param source Source
function printed.check(source)
  local figure, verify = source.declared.figure, source.declared.verify
  if not verify then
    local format = "there is no way to verify: give verify, a pattern or a function of the output"
    source:refuse({}, format)
  elseif type(verify) == "string" then
    check_pattern(source, "verify")
    if (""):find(verify) then
      source:refuse({ "verify" }, "there is no way to verify: even an empty output matches verify")
    end
  end
  local captures = type(figure) == "string" and check_pattern(source, "figure")
  -- An empty capture gives a position, which is no figure.
  if captures and (#captures ~= 1 or captures[1] == "") then
    source:refuse({ "figure" }, 'figure must have one capture, as in "time: (%%S+)"')
  end
end

--- The part of a configuration that the file's `figure` and `verify` may read. It has to be known
--- before a run, so their text tells: all of it, unless they only use it as in c.name.
---@param source Source
---@param config Config
---@return Config
function printed.parameters(source, config)
  local used = {}
  for _, field in ipairs({ "figure", "verify" }) do
    local action = source.declared[field]
    local info = type(action) == "function" and debug.getinfo(action, "u")
    if info and info.nparams < 2 and info.isvararg then
      return config
    elseif info and info.nparams >= 2 then
      local use = "%f[%w_]" .. debug.getlocal(action, 2) .. "%f[^%w_]"
      local rest = (source:text_of(action) or ""):gsub(use .. "%.([%w_]+)", function(name)
        used[name] = config[name]
        return ""
      end)
      if select(2, rest:gsub(use, "")) ~= 1 then -- The one use left is its declaration.
        return config
      end
    end
  end
  return used
end

---@param output string
---@param pattern string
---@return integer[]? positions as patterns.each gives them
local function last_match(output, pattern)
  local last
  for found in patterns.each(assert(patterns.compile(pattern)), output, 1) do
    -- A pattern such as (%S*) also matches nothing at the end.
    last = (not last or found[4] >= found[3]) and found or last
  end
  return last
end

---@param source Source
---@param output string
---@param config Config
---@param folder string
---@return Measurement? figure nil where it printed none
local function figure_of(source, output, config, folder)
  local figure, unit = source.declared.figure, source.declared.unit
  local finished, found
  if type(figure) == "string" then
    finished, found = source:try(last_match, output, figure)
  else
    finished, found = source:try(figure, output, Scope.config(config), folder)
  end
  if not (finished and found) then
    return not finished and { status = "wrong", log = tostring(found) } or nil
  elseif type(figure) == "string" then
    return figures.captured(output, found, unit)
  end
  return type(found) == "string" and figures.read(found, unit) or figures.measurement(found)
end

---@param source Source
---@param output string
---@param config Config
---@param folder string
---@return string? complaint
local function complaint_of_verify(source, output, config, folder)
  local verify = source.declared.verify
  if type(verify) == "string" then
    local finished, found = source:try(strings.find, output, verify)
    return not (finished and found) and ("its output lacks %s"):format(fields.shown(verify)) or nil
  end
  local finished, verdict, reason = source:try(verify, output, Scope.config(config), folder)
  if not finished then
    return tostring(verdict)
  end
  return not verdict and "verify refused its output" .. (reason and ": " .. tostring(reason) or "")
    or nil
end

--- An error in the file's functions counts against the variant, whose output may be anything.
--- Where the time runs out, a failure is raised.
---@param source Source
---@param output string
---@param config Config
---@param folder string where the command ran
---@return Measurement
---@return boolean? is_unread the output passed verify, and has a figure that cannot be used
function printed.read(source, output, config, folder)
  local result = figure_of(source, output, config, folder)
  if not result then
    return { status = "wrong", log = "it printed no figure" }
  end
  local complaint = complaint_of_verify(source, output, config, folder)
  if result.status ~= "ok" then
    return result, not complaint
  end
  return complaint and { status = "wrong", log = complaint } or result
end

return printed
