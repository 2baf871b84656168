-- A second back end, which builds and runs as the C one does.
local tables = require("support.tables")

return tables.merge(require("search.backends.c"), {
  name = "twin",
  order = 30,
  title = "Twin C",
  declaration = "twin",
  options = { { name = "twinned", help = "Implies --backend twin.", commands = { "tune" } } },
  implied = function(args)
    return args.twinned and "twin"
  end,
})
