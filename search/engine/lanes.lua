-- Runs trials on several nodes at once. Each lane is a coroutine that does the ordinary, serial
-- work, and waits in Runner:execute. The commands of all lanes then run together, so whatever a
-- lane does between commands, such as compiling, never runs beside a timing.
local host = require("host")
local tables = require("support.tables")

local lanes = {}

--- A strategy learns too little between trials that are chosen further ahead than this.
local MOST_LANES = 16

--- The nodes that a search can use at once.
---@param platform Platform
---@return Node[]
function lanes.nodes(platform)
  return tables.first(platform.cluster:of_kind(platform.kind), MOST_LANES)
end

---@param runner Runner
---@param thread thread
---@param node Node
---@param outcome? Outcome of its last command
---@return Command? command nil when its work is done
local function advance(runner, thread, node, outcome)
  runner.lane = node
  local resumed, result = coroutine.resume(thread, outcome)
  runner.lane = nil
  if not resumed then
    error(result, 0)
  end
  return result
end

--- Runs the work once in each lane. Lanes move on by one node for every command, so that the
--- repeats of a trial are made on other nodes, and a fast node cannot make a winner.
---@param runner Runner
---@param nodes Node[]
---@param work fun()
function lanes.run(runner, nodes, work)
  local threads, outcomes, round = {}, {}, 0
  for index in ipairs(nodes) do
    threads[index] = coroutine.create(work)
  end
  while threads[1] do
    local waiting, commands = {}, {}
    for index, thread in ipairs(threads) do
      local node = nodes[(index + round - 1) % #nodes + 1]
      local command = advance(runner, thread, node, outcomes[index])
      if command then
        table.insert(commands, command)
        table.insert(waiting, thread)
      end
    end
    threads, round = waiting, round + 1
    outcomes = host.run(commands, #nodes, runner.cache.tick)
  end
end

return lanes
