-- The screen at the start of a tune across nodes. A healthy node must not be lost to noise, so
-- margins are wide, a crash gets a second try, and a node that there was no time for stays in.
local Bench = require("search.commands.screen.bench")
local Screening = require("search.commands.screen.screening")
local host = require("host")
local summary = require("search.commands.screen.summary")
local tables = require("support.tables")
local test_links = require("search.commands.screen.links")

local LENIENCY = 4 -- so a node goes when it stays below two thirds of the others' rate
local SHARE, LONGEST_SECONDS = 0.08, 120 -- of the budget; no later test starts, except the first

-- The retests of a suspect may stretch that time, but not beyond the last share of the budget.
local OVERTIME, LEAST_SECONDS, MOST_SHARE = 3, 30, 0.3

-- A launch may last this long, so that a very slow node can be told from the others on a slow CPU.
local LAUNCH_SECONDS = 15

--- Where no node passes, the fault is not the nodes', and all stay in.
---@param figures table[]
---@return table<string, string> by host
local function causes_of(figures)
  local causes = {}
  for _, node in ipairs(figures) do
    local is_bad = node.verdict == "fail" or node.verdict == "outlier"
    causes[node.host] = is_bad and table.concat(node.causes, "; ") or nil
  end
  return #tables.keys(causes) < #figures and causes or {}
end

---@param members Node[]
---@return {kinds: ScreenedKind[], machines: table<string, Machine>}
local function survey_of(members)
  local numbers, survey =
    tables.distinct(tables.field(members, "kind")), { kinds = {}, machines = {} }
  for _, node in ipairs(members) do
    local place = tables.index(numbers, node.kind) --[[@as integer]]
    survey.kinds[place] = survey.kinds[place] or { hosts = {} }
    table.insert(survey.kinds[place].hosts, node.host)
    survey.machines[node.host] = node.machine
  end
  return survey
end

---@param session Session
---@param members Node[]
---@return table[] figures of each node, as in screen.json
---@return table<string, string> causes for leaving nodes out, by host
return function(session, members)
  local start, survey, budget = host.now(), survey_of(members), session.request.budget
  local seconds = math.min(SHARE * budget, LONGEST_SECONDS)
  local allowed = math.min(math.max(OVERTIME * seconds, LEAST_SECONDS), MOST_SHARE * budget)
  local bench = Bench.new(
    session,
    session.platform.allocation,
    survey,
    math.min(session.last_chance, start + allowed)
  )
  bench.least_seconds = LAUNCH_SECONDS
  local screening = Screening.new(survey.kinds, {
    leniency = LENIENCY,
    measure = function(...)
      return bench:measure(...)
    end,
  })
  local function is_late()
    return host.now() > start + seconds
  end
  screening:test_nodes("gemm")
  -- Of two nodes, neither can be blamed for their link.
  if #screening:living() > 2 then
    test_links(screening, is_late)
  end
  if not is_late() then
    screening:test_nodes("triad")
  end
  local figures = tables.map(screening.nodes, summary.node)
  for _, node in ipairs(figures) do
    summary.require_figures(node, { "gemm" })
  end
  return figures, causes_of(figures)
end
