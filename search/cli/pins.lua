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
  return benchmark and all.name_of(benchmark), parameter or name:lower(), words
end

--- What `all` first stood for.
local LINEAR_ALGEBRA = { "fma", "gemm", "hpl" }

--- Of the benchmarks that have a parameter, those that a pin without a benchmark's name reaches.
---@param takers string[]
---@param name string
---@param request Request
---@param is_fpga? any
---@return string[]
local function meant(takers, name, request, is_fpga)
  local first = tables.filter(takers, function(benchmark)
    return tables.index(LINEAR_ALGEBRA, benchmark)
  end)
  -- The designs of an FPGA share all their parameters but the size.
  local is_shared = name == "mode" or name ~= "n" and is_fpga
  takers = request.everything and first[1] and not is_shared and first or takers
  -- These two mean other things to fma.
  local yields = #takers > 1 and takers[1] == "fma" and (name == "n" or name == "depth")
  return yields and table.move(takers, 2, #takers, 1, {}) or takers
end

---@param args table
---@param chosen Benchmark[]
---@param context Context
---@return table<string, Pins> by benchmark
return function(args, chosen, context)
  local pins, names, active = {}, {}, tables.field(chosen, "name")
  -- The C back end's HPL brings GEMM with it.
  local hpl = chosen[tables.index(active, "hpl")]
  local brought = hpl and not hpl.backend and { all.find("gemm") } or {}
  for _, benchmark in ipairs(tables.join(chosen, brought)) do
    pins[benchmark.name] = {}
    names[benchmark.name] = tables.field(benchmark.parameters(context), 1)
  end
  local reachable, is_fpga = tables.keys(pins), (chosen[1].backend or ""):find("fpga")

  ---@param benchmarks string[]
  ---@param name string
  ---@return string[]
  local function having(benchmarks, name)
    return tables.filter(benchmarks, function(benchmark)
      return tables.index(names[benchmark], name)
    end)
  end

  for _, setting in ipairs(args.set) do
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
    elseif not tables.index(active, takers[1]) and tables.index({ "n", "type", "mode" }, name) then
      failure.usage("--set %s: hpl is always in double, and sizes its GEMM itself", setting)
    end
    for _, benchmark in ipairs(meant(takers, name, context.request, is_fpga)) do
      pins[benchmark][name] = words
    end
  end
  for _, benchmark in ipairs(args.layout and having(active, "layout") or {}) do
    if pins[benchmark].layout then
      failure.usage("--layout and --set layout say the same; give one of them")
    end
    pins[benchmark].layout = { args.layout }
  end
  return pins
end
