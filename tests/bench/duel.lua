-- Times a library of ours and its peers in turn. Returns the median rates, and the median over the
-- rounds of our rate divided by each one's.
local bench = require("tests.bench.bench")
local cli = require("tests.support.cli")
local environment = require("generator.environment")
local tables = require("support.tables")

return function(shape, mode, rounds, libraries)
  local argv = tables.join({ bench.build .. "/tests/duel" }, tables.map(shape, tostring))
  argv = tables.join(argv, { tostring(rounds) }, tables.field(libraries, "path"))
  local env = tables.merge(table.unpack(tables.field(libraries, "env")))
  local output = bench.exec(argv, { env = environment.for_threads(bench.cpus(mode), env) }).stdout
  local rates, ratios = bench.medians(tables.map(cli.lines(output), bench.numbers))
  return tables.map(tables.range(1, #libraries), function(index)
    return { name = libraries[index].name, rate = rates[index], ratio = ratios[index] }
  end)
end
