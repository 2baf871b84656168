-- Runs several programs in alternating half seconds (see turns.c), each timed by its own clock.
local bench = require("tests.bench.bench")
local environment = require("generator.environment")
local files = require("support.files")
local host = require("host")
local tables = require("support.tables")

local turns = {}

local LIBRARY = files.absolute(bench.build .. "/tests/turns.so")

--- An entrant that runs an HPL binary, as bench.hpl does.
function turns.hpl(launch, options, arguments)
  return function(turn)
    local how = tables.merge(launch, {
      env = tables.merge(launch.env, { TURN = turn }),
      preloads = tables.join({ LIBRARY }, launch.preloads or {}),
    })
    return bench.hpl_command(how, options, arguments),
      function(output)
        return bench.hpl_rows(output, options)
      end
  end
end

--- An entrant that repeats a library's DGEMM on all cores. Its result is the rate of each call.
function turns.dgemm(path, shape, calls)
  local words = tables.map(tables.join(shape, { calls, path }), tostring)
  return function(turn)
    local env = environment.for_threads(bench.cpus("node"), { TURN = turn, LD_PRELOAD = LIBRARY })
    local command = { argv = tables.join({ bench.build .. "/tests/duel" }, words), env = env }
    return command,
      function(output)
        local rates = {}
        for word in output:gmatch("%S+") do
          rates[#rates + 1] = tonumber(word)
        end
        return rates
      end
  end
end

--- Returns each entrant's result, then each one's output.
function turns.run(entrants)
  local commands, readers, results = {}, {}, {}
  for index, entrant in ipairs(entrants) do
    commands[index], readers[index] = entrant(("%d/%d"):format(index - 1, #entrants))
  end
  local outcomes = host.run(commands, #commands)
  for index, outcome in ipairs(outcomes) do
    assert(outcome.code == 0, outcome.stdout .. outcome.stderr)
    results[index] = readers[index](outcome.stdout)
  end
  return results, tables.field(outcomes, "stdout")
end

return turns
