-- Finds benchmarks by name. NAME.lua here is its C back end, and BACKEND/NAME.lua another.
-- The two FPGA back ends share fpga/NAME.lua.
local failure = require("support.failure")
local files = require("support.files")
local fpga_benchmark = require("search.backends.fpga.benchmark")
local host = require("host")
local kernel_benchmark = require("search.engine.kernel_benchmark")
local summary = require("results.summary")
local tables = require("support.tables")
local text = require("support.text")

local all = {}

all.backends = { "c", "opencl", "intel-fpga", "xilinx-fpga" }

--- For --help.
all.described = table.concat(summary.ORDER, ", ") .. ", or the path of your own benchmark file"

local ALIASES = { linpack = "hpl", b_eff = "beff" }

---@param backend? string
---@return boolean
function all.is_fpga(backend)
  return (backend or ""):lower():find("fpga$") ~= nil
end

---@param name string
---@param backend string
---@return string
local function module_of(name, backend)
  local folder = all.is_fpga(backend) and "fpga" or backend
  return "search.benchmarks." .. name .. "." .. folder
end

---@param backend string
---@return string[] in the order in which they are tuned
local function names_of(backend)
  return tables.filter(summary.ORDER, function(name)
    return files.kind(
      ("%s/%s.lua"):format(host.share_dir, module_of(name, backend):gsub("%.", "/"))
    )
  end)
end

--- Letter case and aliases are resolved; the name may still be unknown.
---@param word string
---@return string
function all.name_of(word)
  return ALIASES[word:lower()] or word:lower()
end

---@param word? string of --backend
---@return string
local function backend_of(word)
  local backend = (word or "c"):lower()
  return tables.index(all.backends, backend) and backend
    or failure.usage("%s", text.unknown("back end", word or "", all.backends))
end

--- An unknown name is a usage failure.
---@param word string a name, or the path of a user's file
---@param backend_word? string
---@return Benchmark
function all.find(word, backend_word)
  local backend, name = backend_of(backend_word), all.name_of(word)
  local is_path, is_fpga = files.is_lua_path(word), all.is_fpga(backend)
  if is_fpga and name ~= "all" and not tables.index(names_of(backend), name) then
    local known = table.concat(names_of(backend), ", ")
    local lacking = (is_path or tables.index(summary.ORDER, name))
      and ("%s has no FPGA design (these have: %s)"):format(word, known)
    failure.usage("%s", lacking or text.unknown("benchmark", word, names_of(backend)))
  elseif is_path then
    return kernel_benchmark(require("search.benchmarks.user.load")(word, backend_word and backend))
  elseif name == "all" then
    failure.usage("all is only for tune; name one benchmark")
  elseif not tables.index(names_of(backend), name) then
    local unknown = text.unknown("benchmark", word, names_of(backend))
    failure.usage("%s; your own benchmark is named by the path of its .lua file", unknown)
  end
  local declared = require(module_of(name, backend))
  if is_fpga then
    return fpga_benchmark.of(declared, backend)
  end
  return declared.tune and declared or kernel_benchmark(declared)
end

--- Built-in ones come in their own order, and users' files after them.
---@param words string[] names, paths, or "all"
---@param backend_word? string
---@return Benchmark[]
function all.choose(words, backend_word)
  local chosen, sources = {}, {}
  for _, word in ipairs(words) do
    local meant = word:lower() == "all" and names_of(backend_of(backend_word)) or { word }
    for _, one in ipairs(meant) do
      local benchmark = all.find(one, backend_word)
      local source = all.name_of(one) == benchmark.name and benchmark.name or files.absolute(one)
      if (sources[benchmark.name] or source) ~= source then
        failure.usage("%s and %s have one name; rename one", sources[benchmark.name], source)
      end
      chosen[#chosen + 1] = not sources[benchmark.name] and benchmark or nil
      sources[benchmark.name] = source
    end
  end
  return tables.ranked(chosen, function(benchmark)
    return -(tables.index(summary.ORDER, benchmark.name) or #summary.ORDER + 1)
  end)
end

return all
