-- Reads the lines that the built-in solver and run-hpl.sh add to HPL's output format.
local host_ranges = require("support.host_ranges")
local hpl_line = require("search.benchmarks.hpl.log.line")

local solver_log = {}

---@class SolverBinding
---@field rank integer
---@field host string
---@field cpus integer[] In the order of the threads.
---@field numa integer[] Empty where memory is not bound.

--- Seconds, as means over the ranks.
---@class SolverProfile
---@field update number
---@field panel number
---@field swap number
---@field broadcast number
---@field waiting number
---@field solve number

---@class SolverSample
---@field nb integer
---@field p integer
---@field q integer
---@field rows integer
---@field columns integer
---@field steps integer
---@field seconds number
---@field scalable number
---@field area number

---@class SolverLog
---@field bindings SolverBinding[]
---@field masks SolverBinding[] What a site gave each rank, as run-hpl.sh says; without `numa`.
---@field profiles SolverProfile[] One for each result row.
---@field samples SolverSample[]
---@field energies {joules: number, watts: number}[] Of all nodes; none where it cannot be read.

local integer, finite = hpl_line.integer, hpl_line.finite

local PROFILE_FIELDS = {
  update = finite,
  panel = finite,
  swap = finite,
  broadcast = finite,
  waiting = finite,
  solve = finite,
}

local ENERGY_FIELDS = { joules = finite, watts = finite }

local SAMPLE_FIELDS = {
  nb = integer,
  p = integer,
  q = integer,
  rows = integer,
  columns = integer,
  steps = integer,
  seconds = finite,
  scalable = finite,
  area = finite,
}

---@param text string
---@param fields table<string, fun(word?: string): number?>
---@return table? record Nil unless every field has its number.
local function read_record(text, fields)
  local record = {}
  for name, convert in pairs(fields) do
    record[name] = convert(text:match(" " .. name .. "=(%S+)"))
    if not record[name] then
      return nil
    end
  end
  return record
end

---@param list string
---@return integer[]
local function integers(list)
  local found = {}
  for word in list:gmatch("%d+") do
    found[#found + 1] = integer(word)
  end
  return found
end

---@param text string
---@return SolverBinding?
local function read_binding(text)
  local rank, host, cpus, numa = text:match("^Binding: rank (%d+) host (%S+) cpus (%S+) numa (%S+)")
  return rank
    and { rank = integer(rank), host = host, cpus = integers(cpus), numa = integers(numa) }
end

---@param text string
---@return SolverBinding?
local function read_mask(text)
  local rank, host, list = text:match("^Bound: rank (%d+) host (%S+) cpus ([%d,-]+)%s*$")
  local cpus = rank and host_ranges.expand("[" .. list .. "]")
  return cpus and { rank = integer(rank), host = host, cpus = integers(table.concat(cpus, ",")) }
end

--- Passes over whatever a launcher or another rank put before a line.
---@param line string
---@return string
local function without_prefix(line)
  for _, opening in ipairs({ "Profile: ", "Sample: ", "Energy: ", "Binding: ", "Bound: " }) do
    local start = line:find(opening, 1, true)
    if start then
      return line:sub(start)
    end
  end
  return ""
end

--- Never raises. A line that was cut short is left out.
---@param text string
---@return SolverLog
function solver_log.parse(text)
  local bindings, masks, profiles, samples, energies = {}, {}, {}, {}, {}
  for line, ending in text:gmatch("([^\n]*)(\n?)") do
    local content = without_prefix(ending == "" and "" or line)
    if content:find("^Profile: ") then
      profiles[#profiles + 1] = read_record(content, PROFILE_FIELDS)
    elseif content:find("^Sample: ") then
      samples[#samples + 1] = read_record(content, SAMPLE_FIELDS)
    elseif content:find("^Energy: ") then
      energies[#energies + 1] = read_record(content, ENERGY_FIELDS)
    else
      bindings[#bindings + 1] = read_binding(content)
      masks[#masks + 1] = read_mask(content)
    end
  end
  return {
    bindings = bindings,
    masks = masks,
    profiles = profiles,
    samples = samples,
    energies = energies,
  }
end

return solver_log
