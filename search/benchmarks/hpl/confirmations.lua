-- Keeps the list of a folder's full runs. The emitted row carries the list from tune to tune.
local files = require("support.files")
local host = require("host")
local launch = require("search.benchmarks.hpl.launch")
local stored = require("results.format.emitted")
local tables = require("support.tables")

local confirmations = {}

---@class Confirmation
---@field status Status|"interrupted"|"unfinished" "unfinished" was killed, or still runs.
---@field started? string In ISO 8601.
---@field log string The file of its output.
---@field config Config
---@field files_sha256? string That of the emitted row that it ran.
---@field cause? string Why it failed.
---@field measured? table The fields that a pass gives to the emitted row.

--- The full runs with any CPU, compiler and version, the oldest first.
---@param journal Journal
---@return Confirmation[]
function confirmations.so_far(journal)
  local record = journal:last({ type = "results", group = "hpl" })
  return stored.confirmations(record and record.rows[2] or {})
end

--- A hash of all that a full run depends on. The files must have been written.
---@param store Store
---@param how Launch
---@param binary_sha256? string That of the user's binary.
---@return string
function confirmations.files_sha256(store, how, binary_sha256)
  local names = { "./HPL.dat", "./run-hpl.sh" }
  for _, kind in ipairs(tables.join({ how }, how.others or {})) do
    names = tables.join(names, { kind.binary or "./xhpl" }, kind.preloads or {})
  end
  local contents = tables.map(tables.distinct(names), function(name)
    return name:find("^%./") and host.sha256(files.read(store.folder.path .. "/" .. name) or "")
      or files.kind(name) and files.size(name)
  end)
  return host.sha256(store:setup({ contents, binary_sha256 or "", launch.inherited() }))
end

--- Gives the row the list, and the figures of the last run that passed with the same files.
---@param emitted Row
---@param list Confirmation[]
---@return Row
function confirmations.applied(emitted, list)
  local row = tables.merge(emitted, { confirmations = list[1] and list })
  local pass = table.remove(tables.filter(list, function(attempt)
    return attempt.measured and attempt.files_sha256 == emitted.files_sha256
  end))
  if not pass then
    return row
  end
  row.prediction = emitted.prediction or { value = emitted.value, spread = emitted.spread }
  row.watts, row.joules, row.per_watt = nil, nil, nil
  return tables.merge(row, pass.measured)
end

return confirmations
