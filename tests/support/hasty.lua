-- A copy of the program for tunes on several hosts, where every launch is slow. Its races have one
-- round, so that a tune with --evaluations ends soon, however large its budget.
local files = require("support.files")
local tuning = require("tests.support.tuning")

--- Hosts that share this machine's cores with other specs may fail a screen, so only a copy that is
--- asked to makes one.
return function(screens)
  local program = tuning.program_changing("search/engine/race.lua", "1, limits.rounds", "1, 1")
  local path = files.dirname(files.dirname(program)) .. "/share/flopsmith/search/cluster/roster.lua"
  local source, count = files.read(path):gsub("BUDGET = 20", screens and "%0" or "BUDGET = 9999")
  assert(count == 1)
  files.write(path, source)
  return program
end
