-- The screen at the start of a tune across nodes. A healthy node must not be lost to noise, so
-- margins are wide, a crash gets a second try, and a node that there was no time for stays in.
local Bench = require("search.screen.bench")
local Screening = require("search.screen.screening")
local cluster_nodes = require("search.cluster.nodes")
local host = require("host")
local json = require("support.json")
local summary = require("results.screen_summary")
local tables = require("support.tables")
local test_links = require("search.screen.links")

local LENIENCY = 4 -- so a node goes when it stays below two thirds of the others' rate
local OVERTIME, LEAST_SECONDS = 3, 30 -- for the retests of a suspect

---@class ShortScreen
---@field hosts string[] those that pass, in their order
---@field nodes table[] as in screen.json
---@field left_out {host: string, cause: string}[]

--- Where no node passes, the fault is not the nodes', and all stay in.
---@param hosts string[]
---@param nodes table[]
---@return ShortScreen
local function conclude(hosts, nodes)
  local causes = {}
  local left_out = tables.map(nodes, function(node)
    causes[node.host] = node.causes[1] and table.concat(node.causes, "; ")
    return causes[node.host] and { host = node.host, cause = causes[node.host] }
  end)
  local passed = tables.filter(hosts, function(name)
    return not causes[name]
  end)
  return {
    hosts = passed[1] and passed or hosts,
    nodes = nodes,
    left_out = passed[1] and left_out or {},
  }
end

--- Groups that differ only in their CPU numbers are compared with each other.
---@param groups {machine: Machine, hosts: string[]}[]
---@return {kinds: ScreenedKind[], machines: table<string, Machine>}
local function survey_of(groups)
  local kinds, by_traits, machines = {}, {}, {}
  for _, group in ipairs(groups) do
    local traits = json.encode(cluster_nodes.traits(group.machine))
    if not by_traits[traits] then
      by_traits[traits] = { hosts = {} }
      table.insert(kinds, by_traits[traits])
    end
    for _, name in ipairs(group.hosts) do
      machines[name] = group.machine
      table.insert(by_traits[traits].hosts, name)
    end
  end
  return { kinds = kinds, machines = machines }
end

---@param session Session
---@param allocation Allocation
---@param hosts string[]
---@param seconds number no test starts later, except the first
---@param groups {machine: Machine, hosts: string[]}[] of those hosts
---@return ShortScreen
return function(session, allocation, hosts, seconds, groups)
  local start, survey = host.now(), survey_of(groups)
  local deadline =
    math.min(session.last_chance, start + math.max(OVERTIME * seconds, LEAST_SECONDS))
  local bench = Bench.new(session, allocation, survey, deadline)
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
  return conclude(hosts, tables.map(screening.nodes, summary.node))
end
