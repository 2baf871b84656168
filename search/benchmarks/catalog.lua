-- Finds benchmarks by name.
local backends = require("search.backends.all")
local failure = require("support.failure")
local files = require("support.files")
local folders = require("search.benchmarks.folders")
local fpga_benchmark = require("search.backends.fpga.benchmark")
local kernel_benchmark = require("search.engine.kernel_benchmark")
local tables = require("support.tables")
local text = require("support.text")

local all = {}

all.backends = tables.field(backends.all(), "name")

local ORDER = tables.field(folders.all(), "name")

--- For --help.
all.described = table.concat(ORDER, ", ") .. ", or the path of your own benchmark file"

---@param backend? string
---@return boolean
function all.is_fpga(backend)
  return (backend or ""):lower():find("fpga$") ~= nil
end

---@param backend string
---@return string[] in the order in which they are tuned
local function names_of(backend)
  return tables.filter(ORDER, function(name)
    return folders.part(name, backends.find(backend).declaration)
  end)
end

all.name_of = folders.name_of

---@param word? string of --backend
---@return string
local function backend_of(word)
  return backends.find(word).name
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
    local lacking = (is_path or tables.index(ORDER, name))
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
  local declared = folders.part(name, backends.find(backend).declaration)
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
    return -(tables.index(ORDER, benchmark.name) or #ORDER + 1)
  end)
end

return all
