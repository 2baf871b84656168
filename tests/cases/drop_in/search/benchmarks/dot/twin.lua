-- The dot product on the back end twin.
local tables = require("support.tables")

return tables.merge(
  require("search.benchmarks.dot.c"),
  { backend = require("search.backends.twin") }
)
