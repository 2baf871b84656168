-- Times a library of ours and its peers in turn. Returns the median rates, and the median over the
-- rounds of our rate divided by each one's.
local bench = require("tests.bench.bench")
local environment = require("generator.environment")
local statistics = require("support.statistics")
local tables = require("support.tables")

return function(shape, mode, rounds, libraries)
  local argv = tables.join({ bench.build .. "/tests/duel" }, tables.map(shape, tostring))
  argv = tables.join(argv, { tostring(rounds) }, tables.field(libraries, "path"))
  local env = tables.merge(table.unpack(tables.field(libraries, "env")))
  local output = bench.exec(argv, { env = environment.for_threads(bench.cpus(mode), env) }).stdout
  local lines = {}
  for line in output:gmatch("[^\n]+") do
    local rates = {}
    for word in line:gmatch("%S+") do
      rates[#rates + 1] = tonumber(word)
    end
    lines[#lines + 1] = rates
  end
  return tables.map(tables.range(1, #libraries), function(index)
    local ratios = tables.map(lines, function(rates)
      return rates[1] / rates[index]
    end)
    local rate = statistics.median(tables.field(lines, index))
    return { name = libraries[index].name, rate = rate, ratio = statistics.median(ratios) }
  end)
end
