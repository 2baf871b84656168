-- Reads --set, and hands each pin to the benchmarks that have its parameter.
local all = require("search.benchmarks.catalog")
local console = require("support.console")
local failure = require("support.failure")
local secrets = require("support.secrets")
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
  return benchmark and all.name_of(benchmark), parameter or name:lower(), words
end

--- Those that name a benchmark come last, so that they prevail. Of two alike, the later does.
---@param settings string[]
---@return string[]
local function in_order(settings)
  local given, general, particular = {}, {}, {}
  for _, setting in ipairs(settings) do
    local only, name, words = parse(setting)
    local key, values = (only and only .. "." or "") .. name, table.concat(words, ",")
    if (given[key] or values) ~= values then
      local format = "--set %s=%s has no effect here: the later %s replaces it; commas join values"
      console.warn({ format:format(key, given[key], values) })
    end
    given[key] = values
    table.insert(only and particular or general, setting)
  end
  return tables.join(general, particular)
end

--- Under `all`, a parameter that one of these has is kept from the other benchmarks.
local FAVOURED = { "fma", "gemm", "hpl" }

--- Of the benchmarks that have a parameter, those that a pin without a benchmark's name reaches.
---@param takers string[]
---@param name string
---@param is_all boolean the command says `all`
---@param is_fpga boolean
---@return string[]
local function meant(takers, name, is_all, is_fpga)
  local favoured = tables.filter(takers, function(benchmark)
    return tables.index(FAVOURED, benchmark)
  end)
  -- The designs of an FPGA share all their parameters but the size.
  local is_shared = name == "mode" or name ~= "n" and is_fpga
  takers = is_all and favoured[1] and not is_shared and favoured or takers
  -- fma's n is not a matrix's order, and its depth is not HPL's.
  local yields = #takers > 1 and takers[1] == "fma" and (name == "n" or name == "depth")
  return yields and table.move(takers, 2, #takers, 1, {}) or takers
end

---@class PinScope
---@field chosen string[] the benchmarks of the command
---@field parameters table<string, string[]> of each of those, and of the GEMM that HPL brings

---@param scope PinScope
---@param benchmarks string[]
---@param name string
---@return string[]
local function having(scope, benchmarks, name)
  return tables.filter(benchmarks, function(benchmark)
    return tables.index(scope.parameters[benchmark], name)
  end)
end

--- The benchmarks that could take a setting: at least one, or it is refused.
---@param scope PinScope
---@param setting string
---@param only? string the benchmark that it names
---@param name string
---@return string[]
local function takers_of(scope, setting, only, name)
  if only and not scope.parameters[only] then
    failure.usage("--set %s: %s is not among the benchmarks of this command", setting, only)
  end
  local reachable = only and { only } or tables.keys(scope.parameters)
  local takers = having(scope, only and reachable or scope.chosen, name)
  takers = takers[1] and takers or having(scope, reachable, name)
  if not takers[1] then
    local known = tables.join(table.unpack(tables.map(reachable, function(benchmark)
      return scope.parameters[benchmark]
    end)))
    failure.usage("%s", text.unknown("parameter", name, tables.distinct(known)))
  elseif
    not tables.index(scope.chosen, takers[1]) and tables.index({ "n", "type", "mode" }, name)
  then
    failure.usage("--set %s: hpl is always in double, and sizes its GEMM itself", setting)
  end
  return takers
end

---@param args table
---@param chosen Benchmark[]
---@param context Context
---@return table<string, Pins> by benchmark
return function(args, chosen, context)
  local pins, scope = {}, { chosen = tables.field(chosen, "name"), parameters = {} }
  local hpl, is_fpga = tables.named(chosen, "hpl"), all.is_fpga((chosen[1] or {}).backend)
  local brought = hpl and not hpl.backend and { all.find("gemm") } or {}
  for _, benchmark in ipairs(tables.join(chosen, brought)) do
    pins[benchmark.name] = {}
    scope.parameters[benchmark.name] = tables.field(benchmark.parameters(context), 1)
  end
  for _, setting in ipairs(in_order(args.set)) do
    local only, name, words = parse(setting)
    local takers = takers_of(scope, setting, only, name)
    for _, benchmark in ipairs(meant(takers, name, context.request.everything, is_fpga)) do
      pins[benchmark][name] = tables.map(words, secrets.stand_in)
    end
  end
  for _, benchmark in ipairs(args.layout and having(scope, scope.chosen, "layout") or {}) do
    if pins[benchmark].layout then
      failure.usage("--layout and --set layout say the same; give one of them")
    end
    pins[benchmark].layout = { args.layout }
  end
  return pins
end
