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
---@field workshop string holds sources and the compilers' temporary files during one build
---@field jobs integer
---@field tick? fun()
---@field failures table<string, Built>
local Cache = {}
Cache.__index = Cache

local COMPILE_SECONDS = 120
local SPARE_BYTES = 1 << 20 -- more than any one build needs
local DISK_FULL = { "No space left", "quota exceeded", "size limit exceeded", "File too large" }

---@param folder string absolute
---@param jobs integer compilers that run at once
---@param tick? fun()
---@return BuildCache
function Cache.new(folder, jobs, tick)
  files.ensure_directory(folder)
  local cache = { folder = folder, jobs = jobs, tick = tick, failures = {} }
  cache.workshop = folder .. "/building"
  files.remove(cache.workshop)
  return setmetatable(cache, Cache)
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

--- Raises when a full disk may be behind a failure, which is then no verdict on the variant.
--- Programs do not always say so, hence the trial write.
---@param log string
function Cache:require_space(log)
  for _, symptom in ipairs(DISK_FULL) do
    local line = log:find(symptom, 1, true) and log:match("[^\n]*" .. symptom .. "[^\n]*")
    if line then
      failure.work("the disk is full: %s", line)
    end
  end
  files.write(self.folder .. "/spare", ("x"):rep(SPARE_BYTES))
  files.remove(self.folder .. "/spare")
end

--- Keeps a source that something else builds.
---@param source string
---@param extension string
---@return string path
function Cache:store(source, extension)
  local path = ("%s/%s%s"):format(self.folder, host.sha256(source):sub(1, 32), extension)
  files.write(path, source)
  return path
end

--- Only a finished build gets its final name, so a killed one is never mistaken for it.
---@param key string
---@param outcome Outcome
function Cache:keep(key, outcome)
  local part, log = ("%s/%s.part"):format(self.workshop, key), outcome.stdout .. outcome.stderr
  if outcome.code == 0 and files.kind(part) then
    files.rename(part, ("%s/%s.bin"):format(self.folder, key))
  elseif outcome.status == "unstartable" then
    failure.work("cannot start the compiler: %s", log)
  elseif outcome.status == "timeout" and outcome.seconds >= COMPILE_SECONDS then
    self.failures[key] = { status = "timeout", log = "the compiler did not finish\n" .. log }
  elseif outcome.status ~= "timeout" and not host.interrupted() then
    self:require_space(log)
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
      files.ensure_directory(self.workshop)
      files.write(("%s/%s.c"):format(self.workshop, key), recipe.source or "")
      table.insert(started, key)
      table.insert(commands, {
        argv = command_of(recipe, key .. ".c", key .. ".part"),
        cwd = self.workshop,
        env = { LC_ALL = "C", TMPDIR = "." },
        timeout = COMPILE_SECONDS,
        deadline = deadline,
      })
    end
  end
  for index, outcome in ipairs(host.run(commands, self.jobs, self.tick)) do
    self:keep(started[index], outcome)
  end
  files.remove(self.workshop)
  return tables.map(keys, function(key)
    local path = ("%s/%s.bin"):format(self.folder, key)
    return files.kind(path) and { status = "ok", path = path }
      or self.failures[key]
      or { status = "cut" }
  end)
end

return Cache
