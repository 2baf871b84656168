-- A copy of the program whose races have one round, or `rounds`, so that a tune with --evaluations
-- ends soon, however large its budget.
local tuning = require("tests.support.tuning")

--- Hosts that share this machine's cores with other specs may fail a screen, so only a copy that is
--- asked to, by `screens`, makes one.
return function(options)
  local screens, rounds = (options or {}).screens, (options or {}).rounds or 1
  local fewer = ("1, math.min(limits.rounds, %d)"):format(rounds)
  local program = tuning.program_changing("search/engine/race.lua", "1, limits.rounds", fewer)
  if not screens then
    tuning.change(program, "search/engine/roster.lua", "BUDGET = 20", "BUDGET = 9999")
  end
  return program
end
