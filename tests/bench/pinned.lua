-- Runs a tuned configuration again through the executable.
local cli = require("tests.support.cli")
local tables = require("support.tables")

--- Returns the rows by metric, and the outcome.
return function(benchmark, config, options)
  local words = tables.join({ "run", benchmark }, options or {})
  for _, name in ipairs(tables.keys(config)) do
    words = tables.join(words, { "--set", name .. "=" .. config[name] })
  end
  local document, outcome = cli.json(words, { program = cli.program })
  local rows = {}
  for _, row in ipairs(document.results) do
    rows[row.metric] = row
  end
  return rows, outcome
end
