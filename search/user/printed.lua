-- Reads the figure that a user's command printed, and verifies its output.
local fields = require("search.user.fields")
local patterns = require("search.user.patterns")
local scope = require("search.user.scope")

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

--- A pattern such as ([%d.]+) would take 1.5 from -1.5 or 1.5e-3, and 5 from 1,5.
---@param output string
---@param first integer of the match
---@param last integer
---@param word string its capture
---@return boolean
local function is_whole_number(output, first, last, word)
  local start, stop = output:find(word, first, true)
  if not stop or stop > last then
    return false
  end
  local before = output:sub(math.max(start - 3, 1), start - 1)
  local after = output:sub(stop + 1, stop + 3)
  -- A comma that the pattern itself has matched separates two numbers.
  local is_cut = before:find("[%d-]$")
    or before:find("[%d%s]%.$")
    or before:find("[%d.][eE]%+?$")
    or before:find("%d,$") and start == first
    or after:find("^%.?%d")
    or after:find("^[eEdD][+-]?%d")
    or after:find("^,%d") and stop == last and not word:find("%.")
  return not is_cut or is_whole_number(output, start + 1, last, word)
end

--- The capture of the last match.
---@param output string
---@param pattern string
---@return string? word
---@return string? complaint
local function last_capture(output, pattern)
  local first, last, word = 0, 0, nil
  local match = { output:find(pattern) }
  while match[1] do
    first, last, word = match[1] or 0, match[2] or 0, tostring(match[3])
    local is_final = last >= #output or pattern:find("^%^")
    match = is_final and {} or { output:find(pattern, math.max(last, first) + 1) }
  end
  if word and tonumber(word) and not is_whole_number(output, first, last, word) then
    return nil, ("the pattern figure takes only %s of a longer or negative number"):format(word)
  end
  return word
end

---@param source Source
---@param output string
---@param config Config
---@param folder string
---@return number? figure
---@return string? complaint
local function figure_of(source, output, config, folder)
  local figure = source.declared.figure
  local finished, found, complaint
  if type(figure) == "string" then
    finished, found, complaint = pcall(last_capture, output, figure)
  else
    finished, found = source:try(figure, output, scope.config(config), folder)
  end
  if not (finished and found) then
    return nil, not finished and tostring(found) or complaint or "it printed no figure"
  end
  -- Fortran writes 1.5D+00.
  local value = type(found) == "string" and tonumber((found:gsub("^([%d.]+)[dD]", "%1e"))) or found
  if type(value) == "number" and value > 0 and value < math.huge then
    return value + 0.0
  end
  return nil, ("its figure is %s, but must be a number above 0"):format(fields.shown(found))
end

---@param source Source
---@param output string
---@param config Config
---@param folder string
---@return string? complaint
local function complaint_of_verify(source, output, config, folder)
  local verify = source.declared.verify
  if type(verify) == "string" then
    return not output:find(verify) and ("its output lacks %s"):format(fields.shown(verify)) or nil
  end
  local finished, verdict, reason = source:try(verify, output, scope.config(config), folder)
  if not finished then
    return tostring(verdict)
  end
  return not verdict and "verify refused its output" .. (reason and ": " .. tostring(reason) or "")
    or nil
end

--- An error in the file's functions counts against the variant, whose output may be anything.
---@param source Source
---@param output string
---@param config Config
---@param folder string where the command ran
---@return Measurement
function printed.read(source, output, config, folder)
  local value, complaint = figure_of(source, output, config, folder)
  complaint = complaint or complaint_of_verify(source, output, config, folder)
  return complaint and { status = "wrong", log = complaint }
    or { status = "ok", value = value, details = { rates = { value }, validations = {} } }
end

return printed
