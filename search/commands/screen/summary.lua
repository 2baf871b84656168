-- screen.json: the verdict on each node, and on all of them.
local figures = require("search.commands.screen.figures")
local json = require("support.json")
local statistics = require("support.statistics")
local tables = require("support.tables")

local summary = {}

--- Of screen.json and screen.csv.
summary.FORMAT = 1

---@class ScreenDocument
---@field format integer
---@field verdict "pass"|"fail"|"incomplete"
---@field passes integer
---@field expect table<string, number>
---@field rpeak? number of one node of the first kind
---@field kinds table[]
---@field nodes table[]
---@field links table[]
---@field rounds table[]
---@field hosts string[] those that passed
---@field notes string[]

---@param causes table<string, string> by figure
---@return string[]
local function in_order(causes)
  return tables.map(figures.all, function(figure)
    return causes[figure.name]
  end)
end

--- A node fails by a fault or an expectation. An outlier is only behind its kind. A node that lacks
--- a required figure has not passed.
---@param screening Screening
---@param required string[]
---@return table[]
function summary.nodes(screening, required)
  return tables.map(screening.nodes, function(node)
    local failures = tables.join({ node.fault }, in_order(node.missed))
    local lags, doubts = in_order(node.behind), in_order(node.unsure)
    local lacking = tables.filter(required, function(name)
      return not node.figures[name]
    end)
    doubts[1] = doubts[1] or lacking[1] and "not measured: " .. table.concat(lacking, ", ")
    local verdict = failures[1] and "fail" or lags[1] and "outlier" or doubts[1] and "untested"
    return {
      host = node.host,
      kind = node.kind,
      verdict = verdict or "pass",
      causes = verdict == "untested" and doubts or tables.join(failures, lags),
      figures = json.object(tables.merge(node.figures)),
      residual = node.residual,
    }
  end)
end

---@param figure_of fun(name: string): number?
---@param rpeak number
---@return table<string, number>
local function efficiency(figure_of, rpeak)
  local shares = json.object({})
  for _, name in ipairs(tables.field(figures.flop_rates, "name")) do
    shares[name] = figure_of(name) and figure_of(name) / rpeak
  end
  return shares
end

--- Of each figure, the median of the nodes' means, the extremes of those, and the worst pass.
---@param nodes table[]
---@return table<string, table>
local function spreads(nodes)
  local found = json.object({})
  for _, figure in ipairs(figures.all) do
    local tallies = tables.field(tables.field(nodes, "figures"), figure.name)
    local means, is_time = tables.field(tallies, "mean"), figure.better == "lower"
    local passes = tables.field(tallies, is_time and "greatest" or "least")
    table.sort(passes)
    table.sort(means)
    found[figure.name] = means[1]
      and {
        median = statistics.median(means),
        least = means[1],
        greatest = means[#means],
        worst = passes[is_time and #passes or 1],
        unit = figure.unit,
      }
  end
  return found
end

---@param kind table
---@param members table[]
---@param rpeak number
local function add_efficiency(kind, members, rpeak)
  kind.efficiency = efficiency(function(name)
    return (kind.figures[name] or {}).median
  end, rpeak)
  for _, node in ipairs(members) do
    node.efficiency = efficiency(function(name)
      return (node.figures[name] or {}).mean
    end, rpeak)
  end
end

---@param screening Screening
---@param facts table kinds, passes, complete, rpeak, and more to be copied
---@param required string[] the figures that every node must have
---@return ScreenDocument
function summary.document(screening, facts, required)
  local nodes = summary.nodes(screening, required)
  local counts = { pass = 0, outlier = 0, fail = 0, untested = 0 }
  for _, node in ipairs(nodes) do
    counts[node.verdict] = counts[node.verdict] + 1
  end
  local kinds = tables.map(tables.range(1, #facts.kinds), function(index)
    local members = tables.filter(nodes, function(node)
      return node.kind == index
    end)
    local kind = tables.merge(facts.kinds[index], { nodes = #members, figures = spreads(members) })
    if facts.rpeak and index == 1 then
      add_efficiency(kind, members, facts.rpeak)
    end
    return kind
  end)
  local links = tables.map(tables.keys(screening.links), function(key)
    return screening.links[key]
  end)
  local has_failed = counts.fail + counts.outlier > 0
    or tables.index(tables.field(links, "failed"), true)
  local is_complete = facts.complete and counts.untested == 0
  return tables.merge(facts, {
    format = summary.FORMAT,
    verdict = has_failed and "fail" or is_complete and "pass" or "incomplete",
    counts = counts,
    expect = json.object(tables.merge(screening.expect)),
    kinds = kinds,
    nodes = nodes,
    links = links,
    rounds = screening.rounds,
    hosts = tables.map(nodes, function(node)
      return node.verdict == "pass" and node.host or nil
    end),
  })
end

return summary
