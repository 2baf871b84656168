-- Reads --set, and hands each pin to the benchmarks that have its parameter.
local all = require("search.benchmarks.all")
local failure = require("support.failure")
local tables = require("support.tables")
local text = require("support.text")

---@param setting string such as "nb=192,256" or "gemm.n=3000"
---@return string? benchmark
---@return string name
---@return string[] words
local function parse(setting)
  local name, values = setting:match("^%s*([%w_.-]+)%s*=(.*)$")
  local words = {}
  for word in (values or ""):gmatch("[^,]*") do
    words[#words + 1] = word:match("^%s*(.-)%s*$")
  end
  if not name or tables.index(words, "") then
    failure.usage('--set "%s" is not of the form name=value or name=value,value', setting)
  end
  local benchmark, parameter = name:lower():match("^(.+)%.(.+)$")
  return benchmark and all.find(benchmark).name, parameter or name:lower(), words
end

--- A pin without a benchmark's name goes to every chosen benchmark that has the parameter, except
--- that `n` and `depth` mean other things to fma, and reach it only where no other has them.
---@param settings string[]
---@param chosen Benchmark[]
---@param context Context
---@return table<string, Pins> by benchmark
return function(settings, chosen, context)
  local pins, names = {}, {}
  for _, benchmark in ipairs(all.list) do
    pins[benchmark.name] = {}
    names[benchmark.name] = tables.field(benchmark.parameters(context), 1)
  end
  local active = tables.field(chosen, "name")

  ---@param benchmarks string[]
  ---@param name string
  ---@return string[]
  local function having(benchmarks, name)
    return tables.filter(benchmarks, function(benchmark)
      return tables.index(names[benchmark], name)
    end)
  end

  -- HPL brings GEMM with it.
  local reachable = tables.join(active, tables.index(active, "hpl") and { "gemm" } or {})
  for _, setting in ipairs(settings) do
    local only, name, words = parse(setting)
    if only and not tables.index(reachable, only) then
      failure.usage("--set %s: %s is not among the benchmarks of this command", setting, only)
    end
    local takers = having(only and { only } or active, name)
    takers = (#takers > 0 or only) and takers or having(reachable, name)
    if #takers == 0 then
      local known =
        tables.join(table.unpack(tables.map(only and { only } or reachable, function(benchmark)
          return names[benchmark]
        end)))
      failure.usage("%s", text.unknown("parameter", name, tables.distinct(known)))
    elseif #takers > 1 and takers[1] == "fma" and (name == "n" or name == "depth") then
      table.remove(takers, 1)
    elseif not tables.index(active, takers[1]) and (name == "n" or name == "type") then
      failure.usage("--set %s: hpl is always in double, and sizes its GEMM itself", setting)
    end
    for _, benchmark in ipairs(takers) do
      pins[benchmark][name] = words
    end
  end
  return pins
end
