-- Runs the engine on a fully measured space: a trial looks its time up.
local Journal = require("results.journal")
local ListedSpace = require("search.engine.listed_space")
local Progress = require("search.engine.progress")
local Random = require("support.random")
local Store = require("search.engine.store")
local explore = require("search.engine.explore")
local optimize = require("search.engine.optimize")
local tables = require("support.tables")

---@class Simulation
---@field times table<integer, number> by data row
---@field space ListedSpace
---@field row_of table<Config, integer>
---@field best_row? integer none when every row failed
local Simulation = {}
Simulation.__index = Simulation

---@class ReplayRequest
---@field strategy string
---@field seed integer
---@field evaluations integer
---@field noise? number the standard deviation of a time's logarithm

---@class ReplayRun
---@field seed integer
---@field rows integer[] the data rows that were evaluated, in order
---@field repeats integer further timings of those rows
---@field chosen? integer the winner's row; none when every evaluation failed
---@field score number the best time in the space over the winner's true time
---@field search_score number the same for the truly best of the rows evaluated

--- Only the count of evaluations ends a search. The engine takes shares of its time, so that
--- has to be finite.
local LIMITS = { finish = 1e15, last_chance = 1e15 }

--- Sets the noise's random numbers apart from the strategy's.
local NOISE_STREAM = 0x6e6f697365 << 24

--- Nothing is built, so no failure can be the disk's.
local NO_CACHE = { require_space = function() end }

---@param times table<integer, number>
---@param rows integer[]
---@return integer?
local function fastest(times, rows)
  local best
  for _, row in ipairs(rows) do
    best = times[row] and (not best or times[row] < times[best]) and row or best
  end
  return best
end

--- By their values, since the order of a file that is sorted by time would give the best away.
---@param measured MeasuredSpace
---@return Config[]
local function in_neutral_order(measured)
  local configs = tables.join(measured.configs)
  table.sort(configs, function(a, b)
    for _, name in ipairs(measured.names) do
      local x, y = a[name], b[name]
      if x ~= y then
        return type(x) == type(y) and x < y or type(x) < type(y)
      end
    end
    return false
  end)
  return configs
end

---@param measured MeasuredSpace
---@return Simulation
function Simulation.new(measured)
  local row_of, rows = {}, {}
  for row, config in ipairs(measured.configs) do
    row_of[config], rows[row] = row, row
  end
  return setmetatable({
    times = measured.times,
    space = ListedSpace.new(measured.names, in_neutral_order(measured)),
    row_of = row_of,
    best_row = fastest(measured.times, rows),
  }, Simulation)
end

--- Columns that look like results and not like parameters: beside others, most rows have a value
--- of their own.
---@return string[]
function Simulation:suspect_columns()
  local space = self.space
  return tables.filter(#space.names > 1 and #space.rows >= 20 and space.names or {}, function(name)
    return #space.values[name] > #space.rows / 2
  end)
end

---@param config Config
---@return integer
function Simulation:row(config)
  return self.row_of[self.space:admit(config)]
end

---@param row? integer
---@return number
function Simulation:score(row)
  return row and self.times[self.best_row] / self.times[row] or 0
end

--- The times reach the engine through `measure` alone, which notes each call in `run`.
---@param request ReplayRequest
---@param run ReplayRun
---@return Problem
function Simulation:problem(request, run)
  local evaluated, random = {}, Random.new(request.seed ~ NOISE_STREAM)
  return {
    benchmark = "replay",
    metric = "time",
    mode = "table",
    better = "lower",
    setup = "replay",
    space = self.space,
    guesses = {},
    measure = function(config)
      local row = self:row(config)
      if evaluated[row] then
        run.repeats = run.repeats + 1
      else
        evaluated[row], run.rows[#run.rows + 1] = true, row
      end
      if not self.times[row] then
        return { status = "crash" }
      end
      local disturbance = request.noise and math.exp(request.noise * random:normal()) or 1
      return { status = "ok", value = self.times[row] * disturbance }
    end,
  }
end

--- With noise, the race chooses the winner. Without, it could only confirm the search's best.
---@param request ReplayRequest
---@return ReplayRun
function Simulation:run(request)
  local run = { seed = request.seed, rows = {}, repeats = 0, score = 0, search_score = 0 }
  local store = Store.new({ journal = Journal.open(), progress = Progress.new(), fingerprint = "" })
  local session = { request = request, platform = {}, store = store, runner = { cache = NO_CACHE } }
  local problem = self:problem(request, run)
  local ranking = request.noise and optimize.run(session, problem, LIMITS).standings
    or explore(session, problem, LIMITS)
  run.chosen = ranking[1] and self:row(ranking[1].config) or nil
  run.score, run.search_score = self:score(run.chosen), self:score(fastest(self.times, run.rows))
  return run
end

return Simulation
