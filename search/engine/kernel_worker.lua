return {
  measure = require("search.engine.workload").measure,
  peak_key = function(_, goal)
    return goal.type .. " " .. goal.mode
  end,
}
