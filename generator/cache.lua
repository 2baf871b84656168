-- Builds sources, each only once for the same text, flags and compiler.
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")
local json = require("support.json")
local tables = require("support.tables")
local text = require("support.text")

---@class Recipe
---@field source? string C text; without it, the inputs are only linked
---@field compiler Tool
---@field flags string[]
---@field inputs? string[] files to link, whose contents count
---@field libraries? string[] options that follow the source and inputs

---@class Built
---@field status "ok"|"compile"|"timeout"|"cut" cut: stopped by the deadline or an interrupt
---@field path? string
---@field log? string

---@class BuildCache
---@field folder string
---@field jobs integer
---@field tick? fun()
---@field failures table<string, Built>
local Cache = {}
Cache.__index = Cache

local COMPILE_SECONDS = 120

---@param folder string absolute
---@param jobs integer compilers that run at once
---@param tick? fun()
---@return BuildCache
function Cache.new(folder, jobs, tick)
  local made, message = files.make_directory(folder)
  if not made then
    failure.work("%s", message)
  end
  return setmetatable({ folder = folder, jobs = jobs, tick = tick, failures = {} }, Cache)
end

---@param recipe Recipe
---@param source string file name
---@param output string file name
---@return string[]
local function command_of(recipe, source, output)
  local sources = recipe.source and { source } or {}
  local last = tables.join(recipe.inputs or {}, recipe.libraries or {}, { "-o", output })
  return tables.join(recipe.compiler.argv, recipe.flags, sources, last)
end

--- The command that builds NAME.c, for a person to run.
---@param recipe Recipe
---@param name string
---@return string
function Cache.shell_command(recipe, name)
  local output = name .. (tables.index(recipe.flags, "-c") and ".o" or ".so")
  return table.concat(tables.map(command_of(recipe, name .. ".c", output), text.shell_quote), " ")
end

---@param recipe Recipe
---@return string
local function key_of(recipe)
  local inputs = tables.map(recipe.inputs or {}, function(path)
    return host.sha256(files.read(path) or "")
  end)
  return host.sha256(json.encode(tables.merge(recipe, { inputs = inputs }))):sub(1, 32)
end

--- Only a finished build gets its final name, so a killed one is never mistaken for it.
---@param key string
---@param outcome Outcome
function Cache:keep(key, outcome)
  local path, log = self.folder .. "/" .. key, outcome.stdout .. outcome.stderr
  files.remove(path .. ".c")
  if outcome.code == 0 and files.kind(path .. ".part") then
    files.rename(path .. ".part", path .. ".bin")
  elseif log:find("No space left") or log:find("quota exceeded") or log:find("size limit exc") then
    failure.work("the disk is full: %s", log:match("[^\n]+"))
  elseif outcome.status == "timeout" and outcome.seconds >= COMPILE_SECONDS then
    self.failures[key] = { status = "timeout", log = "the compiler did not finish\n" .. log }
  elseif outcome.status ~= "timeout" and outcome.status ~= "interrupted" then
    self.failures[key] = { status = "compile", log = log }
  end
end

--- Returns only when every compiler has ended, so that none runs beside a timing.
---@param recipes Recipe[]
---@param deadline? number
---@return Built[]
function Cache:build(recipes, deadline)
  local keys, commands, started = tables.map(recipes, key_of), {}, {}
  for index, key in ipairs(keys) do
    local path, recipe = self.folder .. "/" .. key, recipes[index]
    if not (files.kind(path .. ".bin") or self.failures[key] or tables.index(started, key)) then
      if recipe.source then
        files.write(path .. ".c", recipe.source)
      end
      table.insert(started, key)
      table.insert(commands, {
        argv = command_of(recipe, key .. ".c", key .. ".part"),
        cwd = self.folder,
        env = { LC_ALL = "C", TMPDIR = "." },
        timeout = COMPILE_SECONDS,
        deadline = deadline,
      })
    end
  end
  for index, outcome in ipairs(host.run(commands, self.jobs, self.tick)) do
    self:keep(started[index], outcome)
  end
  return tables.map(keys, function(key)
    local path = ("%s/%s.bin"):format(self.folder, key)
    return files.kind(path) and { status = "ok", path = path }
      or self.failures[key]
      or { status = "cut" }
  end)
end

return Cache
