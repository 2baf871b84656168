-- The benchmarks, in the order in which they are tuned and reported.
local failure = require("support.failure")
local kernel_benchmark = require("search.engine.kernel_benchmark")
local tables = require("support.tables")
local text = require("support.text")

local all = {}

---@type Benchmark[]
all.list = {
  kernel_benchmark(require("search.benchmarks.fma")),
  kernel_benchmark(require("search.benchmarks.gemm")),
  (require("search.benchmarks.hpl")),
}

all.names = tables.field(all.list, "name")

local ALIASES = { linpack = "hpl" }

--- Letter case is ignored. An unknown name is a usage failure.
---@param word string
---@return Benchmark
function all.find(word)
  local name = ALIASES[word:lower()] or word:lower()
  return all.list[tables.index(all.names, name)]
    or failure.usage("%s", text.unknown("benchmark", word, all.names))
end

---@param words string[] names, or "all"
---@return Benchmark[]
function all.choose(words)
  local chosen = {}
  for _, word in ipairs(words) do
    chosen = tables.join(chosen, word:lower() == "all" and all.list or { all.find(word) })
  end
  return tables.filter(all.list, function(benchmark)
    return tables.index(chosen, benchmark)
  end)
end

return all
