-- The HPL rate that inspect assumes for this machine when it predicts a file's time.
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")
local json = require("support.json")
local values = require("results.format.values")

local rate = {}

---@class AssumedRate
---@field gflops number
---@field basis "measured"|"nominal"
---@field source string where the figure comes from, in words
---@field nodes? integer that it is the rate of, where they are several

local RESULTS_LIMIT = 16 << 20
local DOUBLE_BYTES = 8
local NOMINAL_GHZ = 2.5
local FLOPS_PER_LANE = 4 -- two multiply-adds a cycle
local NOMINAL_EFFICIENCY = 0.8

---@param row any
---@return boolean
local function is_measured_search(row)
  return type(row) == "table"
    and row.benchmark == "hpl"
    and (row.backend or "c") == "c" -- a device runs no HPL.dat
    and row.metric == "search"
    and row.basis == "measured"
    and row.verified ~= false
    and not values.figure(row.value)
end

---@param path string
---@return AssumedRate?
---@return string? cause
local function measured(path)
  local text, unreadable = files.read(path, RESULTS_LIMIT)
  if not text then
    return nil, unreadable
  end
  local document, malformed = json.decode(text)
  if document == nil then
    return nil, ("%s is not JSON: %s"):format(path, malformed)
  end
  local rows = type(document) == "table" and document.results
  for _, row in ipairs(type(rows) == "table" and rows or {}) do
    if is_measured_search(row) then
      local source = "measured by the tune in " .. path
      local nodes = math.type(row.nodes) == "integer" and row.nodes > 1 and row.nodes or nil
      return { gflops = row.value, basis = "measured", source = source, nodes = nodes }
    end
  end
  return nil, path .. " holds no measured HPL result; flopsmith tune hpl makes one"
end

---@param machine Machine
---@return AssumedRate
local function nominal(machine)
  local flops = FLOPS_PER_LANE * machine.vector_bytes // DOUBLE_BYTES
  local source = "a nominal estimate: %.0f%% of %d cores x %d flops a cycle x an assumed %.1f GHz"
  return {
    gflops = NOMINAL_EFFICIENCY * machine.cores * flops * NOMINAL_GHZ,
    basis = "nominal",
    source = source:format(100 * NOMINAL_EFFICIENCY, machine.cores, flops, NOMINAL_GHZ),
  }
end

--- A folder that the user named must hold a rate; this host's default folder need not.
---@param machine Machine
---@param folder? string a tune's folder
---@return AssumedRate
---@return string? warning
function rate.assume(machine, folder)
  if folder == "" then
    failure.usage("--from needs the name of a folder")
  elseif folder then
    local found, cause = measured(folder .. "/results.json")
    return found or failure.usage("--from: %s", cause) --[[@as AssumedRate]]
  end
  local path = ("tuned/%s/results.json"):format(host.hostname())
  if not files.kind(path) then
    return nominal(machine)
  end
  local found, cause = measured(path)
  return found or nominal(machine), cause
end

return rate
