-- Runs a user's Lua file (a benchmark, site or board), and blames the right line for a mistake.
local failure = require("support.failure")
local files = require("support.files")
local globals = require("support.userfile.globals")
local host = require("host")
local tables = require("support.tables")
local watchdog = require("support.userfile.watchdog")

--- Leads to a place in the file: the names on the way, such as { "parameters", "tile" }.
---@alias Trail string[]

---@class Text
---@field path string as the user would type it
---@field text string

---@class Source
---@field path string as typed
---@field folder string absolute
---@field text string
---@field declared table<string, any> what the file returns
---@field needed table<string, true> the absolute paths of files that the figures depend on
local Source = {}
Source.__index = Source

local MAX_BYTES = 4 << 20

--- Lua would shorten a long path in its messages, so the chunk has this name until they are shown.
local CHUNK = "benchmark file"

---@param path string
---@return string? text without a byte-order mark, and with plain newlines
---@return string? cause
local function read_text(path)
  if files.kind(path) == "other" then
    return nil, ("cannot read %s: it is no ordinary file"):format(path)
  end
  local text, cause = files.read(path, MAX_BYTES)
  if text and text:find("\0") then
    return nil, ("cannot read %s: it is binary or UTF-16; save it as UTF-8"):format(path)
  end
  return text and (text:gsub("^\u{FEFF}", ""):gsub("\r\n?", "\n")), cause
end

--- Lua does not record where a table's fields were written, so this looks for the names in turn,
--- from the last `return` at the margin on.
---@param trail Trail
---@return integer
function Source:line_of(trail)
  local code = "\n" .. self.text:gsub("%-%-[^\n]*", "")
  local position = code:match("^.*()\nreturn%f[%W]") or 1
  for depth, name in ipairs(trail) do
    local escaped = name:gsub("%W", "%%%0")
    local key, quoted = "%f[%w_]" .. escaped .. "%s*=", "[\"']" .. escaped .. "[\"']"
    position = depth > 1 and code:find(quoted, position + 1)
      or code:find(key, position + 1)
      or code:find(depth > 1 and quoted or key)
      or position
  end
  return select(2, code:sub(1, position):gsub("\n", ""))
end

--- The lines of a function.
---@param action function
---@return string? text nil where another file defines it
function Source:text_of(action)
  local info, lines = debug.getinfo(action, "S"), {}
  for line in (self.text .. "\n"):gmatch("[^\n]*\n") do
    lines[#lines + 1] = line
  end
  return info.short_src == CHUNK and table.concat(lines, "", info.linedefined, info.lastlinedefined)
    or nil
end

--- Raises a usage failure.
---@param trail Trail
---@param format string
---@param ... any
---@return any
function Source:refuse(trail, format, ...)
  return failure.usage("%s:%d: %s", self.path, self:line_of(trail), format:format(...))
end

--- Puts the file and line before an error. The user's function must still be on the stack.
---@param raised any
---@return any
function Source:located(raised)
  if type(raised) == "table" and (failure.is(raised) or rawget(raised, "unset")) then
    return raised -- `unset` is how a space learns what a constraint reads
  end
  local line, cause = tostring(raised):match("^" .. CHUNK .. ":(%d+): (.*)")
  for level = 1, 200 do
    local frame = debug.getinfo(level, "Sl")
    line = line or frame and frame.short_src == CHUNK and frame.currentline
  end
  return ("%s:%s: %s"):format(self.path, line or self:line_of({}), cause or tostring(raised))
end

--- As pcall, but the message has the file and line. Where the time runs out, a failure is raised.
---@param action function
---@param ... any
---@return boolean finished
---@return any result or what was raised
---@return any second_result
function Source:try(action, ...)
  local ending, result, second_result = watchdog.call(function(raised)
    return self:located(raised)
  end, action, ...)
  if ending == "returned" or ending == "raised" then
    return ending == "returned", result, second_result
  end
  local place = tostring(result):match("^(.*): stopped$") or self.path
  place = place:match("^.*: (template:%d+)$") or place:match("^(.-:%d+): ") or place
  if ending == "endless" then
    return false, place .. ": this does not end: it has taken 100 million steps"
  elseif host.interrupted() then
    failure.interrupted("interrupted")
  end
  return false, failure.work("%s: this was still running when the time ran out", place)
end

--- Calls a function of the file. Its error is a usage failure.
---@param action function
---@param ... any
---@return any
function Source:call(action, ...)
  local finished, result = self:try(action, ...)
  if not finished and type(result) == "table" then
    error(result, 0)
  end
  return not finished and failure.usage("%s", result) or result
end

--- A field's value; where it is a function, what that gives for these arguments.
---@param field string
---@param ... any
---@return any
function Source:value(field, ...)
  local value = self.declared[field]
  if type(value) ~= "function" then
    return value
  end
  local result = self:call(value, ...)
  return result == nil and self:refuse({ field }, "the function %s returns nothing", field)
    or result
end

--- The absolute path of a file beside this one. From now on its contents count in the fingerprint.
---@param name string
---@return string
function Source:here(name)
  local path = files.absolute(name:find("^/") and name or self.folder .. "/" .. name)
  self.needed[path] = true
  return path
end

--- A template or reference that the file names.
---@param trail Trail
---@param name string
---@return Text
function Source:read(trail, name)
  self:here(name)
  local path = name:find("^/") and name or (self.path:match("^.*/") or "") .. name
  local text, cause = read_text(path)
  return { path = path, text = text or self:refuse(trail, "%s", cause) }
end

---@param path string
---@param noun? string what the file describes, unless it is a benchmark
---@return Source
function Source.open(path, noun)
  local text, cause = read_text(path)
  text = (text or failure.usage("%s", cause)):gsub("^#![^\n]*", "")
  local fields = { path = path, folder = files.dirname(files.absolute(path)), text = text }
  local source = setmetatable(tables.merge(fields, { needed = {} }), Source)
  local chunk, mistake = load(text, "=" .. CHUNK, "t", globals.new(source))
  local hint = text:find("^%s*{") and "; the table needs `return` before it" or ""
  source.declared = source:call(chunk or failure.usage("%s%s", source:located(mistake), hint))
  if type(source.declared) ~= "table" then
    local format = "a %s file must return a table: return { name = ..., ... }"
    source:refuse({}, format, noun or "benchmark")
  end
  return source
end

return Source
