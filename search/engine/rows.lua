-- The rows of results.json, and their records in the journal.
local statistics = require("support.statistics")
local tables = require("support.tables")

local rows = {}

---@class Row
---@field benchmark string
---@field backend string
---@field metric string
---@field mode string
---@field threads integer over all ranks
---@field config Config
---@field value number
---@field spread number[]
---@field runs integer
---@field unit string
---@field better "higher"|"lower"
---@field basis "measured"|"predicted"
---@field verified boolean
---@field provisional? boolean from the search, and not timed again
---@field [string] any

--- A row of verified runs: their median and spread.
---@param fields table benchmark, metric, mode, threads and config, and whatever else it should have
---@param values number[]
---@return Row
function rows.measured(fields, values)
  return tables.merge({
    backend = "c",
    value = statistics.median(values),
    spread = statistics.spread(values),
    runs = #values,
    unit = "GFLOP/s",
    better = "higher",
    basis = "measured",
    verified = true,
  }, fields)
end

--- A race, as rows show it.
---@param standings Standing[]
---@param basis? "predicted"
---@return table[]
function rows.finalists(standings, basis)
  return tables.map(standings, function(standing)
    return {
      config = standing.config,
      value = standing.value,
      spread = standing.spread,
      runs = #standing.runs,
      provisional = standing.provisional,
      tied = standing.tied == true,
      basis = basis or "measured",
    }
  end)
end

--- Names what the user asked of a group's benchmark.
---@param session Session
---@param group string
---@return string
local function asked(session, group)
  local request, benchmark = session.request, group:match("^%S+")
  local files_of_hpl = benchmark == "hpl"
    and { request.memory, request.hpl or "", request.from or "", session.platform.machine.cpus }
  local others = #session.platform.cluster.nodes > 1 and session.platform.cluster:shape() or nil
  local source = request.sources[benchmark] or ""
  local device = session.platform.device and session.platform.device.name or ""
  local pins = request.pins[benchmark] or {}
  return session.store:setup({ pins, files_of_hpl, source, device, others })
end

--- Whether a group's new result should replace what the folder has. A provisional one does not
--- displace a finished answer to the same request, unless fresh runs have told against that since.
---@param session Session
---@param group string
---@param provisional? boolean
---@return boolean
function rows.may_replace(session, group, provisional)
  local journal = session.store.journal
  local old = provisional
    and journal:last({ fingerprint = session.store.fingerprint, group = group })
  if not old or old.asked ~= asked(session, group) or old.rows[1].provisional then
    return true
  end
  local moved = journal:last({ benchmark = old.rows[1].benchmark, replaces = true })
  return (tables.index(journal.records, moved) or 0) > tables.index(journal.records, old)
end

--- Records rows of results.json. They replace the group's earlier ones.
---@param session Session
---@param group string
---@param position integer of the group within its benchmark
---@param list Row[]
function rows.publish(session, group, position, list)
  session.store.journal:append({
    type = "results",
    fingerprint = session.store.fingerprint,
    group = group,
    asked = asked(session, group),
    position = position,
    source = session.request.sources[list[1].benchmark],
    rows = list,
  })
end

return rows
