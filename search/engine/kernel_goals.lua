local p = require("search.engine.kernel_problem")
return { all = p.goals }
