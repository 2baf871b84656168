-- flopsmith replay: scores a strategy on a space whose every configuration has been measured.
local Simulation = require("search.commands.replay.simulation")
local console = require("support.console")
local failure = require("support.failure")
local json = require("support.json")
local quantities = require("support.quantities")
local space_csv = require("results.space_csv")
local statistics = require("support.statistics")
local strategies = require("search.strategies.all")
local tables = require("support.tables")
local text = require("support.text")

local MAX_REPEATS = 10000

---@param word string such as "0.05" or "5%"
---@return number
local function read_noise(word)
  local digits, percent = word:match("^%s*([%d.eE-]+)%s*(%%?)%s*$")
  local number = tonumber(digits or "")
  local noise = number and number / (percent == "%" and 100 or 1)
  if not noise or noise < 0 or noise > 1 then
    failure.usage('--noise "%s" is not a share from 0 to 1, such as 0.05 or 5%%', word)
  end
  return noise --[[@as number]]
end

---@param args table
---@return ReplayRequest request of the first run
---@return integer repeats
local function read_request(args)
  local repeats = quantities.count("--repeats", args.repeats or "1", 1)
  if repeats > MAX_REPEATS then
    failure.usage("--repeats is at most %d", MAX_REPEATS)
  end
  local request = {
    strategy = quantities.name("strategy", args.strategy or "auto", strategies.names),
    seed = quantities.count("--seed", args.seed or "1", 0),
    evaluations = quantities.count("--evaluations", args.evaluations or "100", 1),
    noise = args.noise and read_noise(args.noise),
  }
  return request, repeats
end

---@param runs ReplayRun[]
---@param name string
---@return number mean
---@return number standard_error
local function mean_of(runs, name)
  return statistics.mean_and_error(tables.field(runs, name))
end

---@param measured MeasuredSpace
---@param simulation Simulation
---@param request ReplayRequest
---@param runs ReplayRun[]
---@return table
local function document_of(measured, simulation, request, runs)
  local score, standard_error = mean_of(runs, "score")
  return {
    score = score,
    standard_error = #runs > 1 and standard_error or json.null,
    strategy = request.strategy,
    evaluations = request.evaluations,
    noise = request.noise or json.null,
    exhausted = #runs[1].rows == #measured.configs,
    space = {
      rows = #measured.configs,
      failed = #measured.configs - #tables.keys(measured.times),
      best_row = simulation.best_row,
      best_time = measured.times[simulation.best_row],
    },
    runs = tables.map(runs, function(run)
      return tables.merge({ chosen = json.null }, run)
    end),
  }
end

---@param label string
---@param format string
---@param ... any
local function write_line(label, format, ...)
  io.stdout:write(("%-7s %s\n"):format(label, text.printable(format:format(...))))
end

---@param document table
---@param best Config
local function write_text(document, best)
  local space, runs = document.space, document.runs
  local seeds = #runs > 1 and ("seeds %d to %d"):format(runs[1].seed, runs[#runs].seed)
    or "seed " .. runs[1].seed
  write_line("Space", "%d rows, of which %d failed", space.rows, space.failed)
  write_line("Best", "row %d, time %g: %s", space.best_row, space.best_time, tables.describe(best))
  write_line("Search", "%s, %d evaluations, %s", document.strategy, #runs[1].rows, seeds)
  if document.noise ~= json.null then
    local format = "%g%% noise, %.1f repeats a run; always choosing rightly would score %.3f"
    local repeats, ideal = mean_of(runs, "repeats"), mean_of(runs, "search_score")
    write_line("Race", format, 100 * document.noise, repeats, ideal)
  end
  if #runs > 1 then
    local spread = statistics.spread(tables.field(runs, "score"))
    local format = "%.3f (standard error %.3f; runs from %.3f to %.3f)"
    write_line("Score", format, document.score, document.standard_error, spread[1], spread[2])
  else
    write_line("Score", "%.3f", document.score)
  end
end

---@type CliCommand
return {
  summary = "Score a search strategy on a fully measured space.",
  examples = [[
flopsmith replay space.csv --evaluations 50 --repeats 20   how near the best it gets, on average
flopsmith replay space.csv --strategy random --json        the rows that it evaluates
flopsmith replay space.csv --noise 5%                      whether the race picks the true best]],
  configure = function(command)
    command:argument("file", "A column for each parameter, and time."):argname("SPACE.csv")
    local names = table.concat(strategies.names, ", ")
    command:option("--strategy", "One of " .. names .. " (default auto)."):argname("NAME")
    command:option("--evaluations", "Rows that a run may evaluate (default 100)."):argname("N")
    command:option("--repeats", "Runs, each with the next seed (default 1)."):argname("N")
    command:option("--seed", "Seed of the first run (default 1)."):argname("N")
    command
      :option("--noise", "Disturb each timing by about this much, such as 5%.")
      :argname("SHARE")
  end,
  run = function(args)
    local request, repeats = read_request(args)
    local measured = space_csv.read(args.file)
    local simulation = Simulation.new(measured)
    if not simulation.best_row then
      failure.work("every row of %s failed: none has a time", args.file)
    end
    console.warn(tables.map(simulation:suspect_columns(), function(name)
      return name
        .. " has another value in most rows; if it is a result and not a parameter, remove it, or"
        .. " it gives the times away"
    end))
    local runs = tables.map(tables.range(0, repeats - 1), function(offset)
      return simulation:run(tables.merge(request, { seed = request.seed + offset }))
    end)
    local document = document_of(measured, simulation, request, runs)
    if document.exhausted and #measured.configs < request.evaluations then
      local format = "the space is smaller than the budget; stopped after all %d rows"
      console.note(format:format(#measured.configs))
    end
    if args.json then
      console.json(document)
    else
      write_text(document, measured.configs[simulation.best_row])
    end
  end,
}
