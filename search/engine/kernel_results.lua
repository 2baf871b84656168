local p = require("search.engine.kernel_problem")
return {
  source = p.source,
  rows = require("search.engine.rows").of_kernel,
  extent = require("search.engine.workload").extent,
}
