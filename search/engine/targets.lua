local p = require("search.engine.kernel_problem")
return { new = p.place }
