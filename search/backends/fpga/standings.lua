-- Runs a tune's bitstreams, ranks them, and makes the rows of the best.
local corrections = require("search.backends.fpga.corrections")
local files = require("support.files")
local fpga_rows = require("search.backends.fpga.rows")
local host = require("host")
local json = require("support.json")
local statistics = require("support.statistics")
local tables = require("support.tables")

---@class BitstreamStandings
---@field loop Loop
---@field runs table<string, BitstreamRun[]> by the name of the build
---@field finalists? Build[] once they have been timed again
local Standings = {}
Standings.__index = Standings

local FINALISTS, ROUNDS = 3, 3

---@param loop Loop
---@return BitstreamStandings
function Standings.new(loop)
  return setmetatable({ loop = loop, runs = {} }, Standings)
end

--- An interrupted run is none. Of a device that is no FPGA, only an answer counts.
---@private
---@param build Build
---@param phase Phase
---@return BitstreamRun?
function Standings:run(build, phase)
  local trials = self.loop.trials
  trials.session.store.progress:stage(("%s: running %s"):format(trials.design.name, build.name))
  local bitstream = build.path .. "/" .. build:product()
  local run = trials:run(self.loop:predict(build), bitstream, phase, build)
  local has_failed = run.status == "wrong"
    or trials.cards.is_fpga and run.status ~= "ok" and run.status ~= "cut"
  if has_failed then
    local cause = (run.log or ""):match("([^\n]*)%s*$")
    trials.session.store:note("the run of %s failed (%s): %s", build.name, run.status, cause)
  end
  return (has_failed or run.status == "ok") and run or nil
end

--- Runs each bitstream that this call has not yet tried.
function Standings:update()
  for _, build in ipairs(self.loop.trials.cards.runner and self.loop.hardware or {}) do
    if build:is_ok() and not self.runs[build.name] and not host.interrupted() then
      self.runs[build.name] = { self:run(build, "search") }
    end
  end
end

--- That of its first failed run, or else of its build. One that cannot be run here stays wrong if
--- it was when it last ran, as on the card's node.
---@param build Build
---@return Status
function Standings:status(build)
  local runs = self.runs[build.name] or {}
  local failed = tables.find(runs, function(run)
    return run.status ~= "ok"
  end)
  if not runs[1] and build:is_ok() and self.loop.trials:was_wrong(build) then
    return "wrong"
  end
  return (failed or build.result).status
end

--- Only an FPGA's runs are figures of a bitstream.
---@private
---@param build Build
---@return number?
function Standings:measured(build)
  local values = tables.field(self.runs[build.name] or {}, "value")
  local counts = self.loop.trials.cards.is_fpga and values[1] and self:status(build) == "ok"
  return counts and statistics.median(values) or nil
end

--- Those that have not failed, best first: by their runs on an FPGA, else by the model at their
--- clocks. Of equals, the one with the higher clock leads.
---@return Build[]
function Standings:ranked()
  local sound = tables.filter(self.loop:ended("hardware"), function(build)
    return self:status(build) == "ok"
  end)
  table.sort(sound, function(a, b)
    local a_mhz, b_mhz = a.result.fmax_mhz or 0, b.result.fmax_mhz or 0
    return a_mhz > b_mhz or a_mhz == b_mhz and a.name < b.name
  end)
  return tables.ranked(sound, function(build)
    local predicted = self.loop:predict(build).value
    return self:measured(build) or self.loop.trials.cards.is_fpga and 0 or predicted
  end)
end

--- On an FPGA, times the best few again, in turns. Their first runs no longer count.
function Standings:race()
  local finalists = self.loop.trials.cards.is_fpga and tables.first(self:ranked(), FINALISTS) or {}
  local fresh = {}
  for _ = 1, ROUNDS do
    for _, build in ipairs(finalists) do
      fresh[build.name] = tables.join(fresh[build.name] or {}, { self:run(build, "race") })
    end
  end
  if not host.interrupted() then
    self.runs, self.finalists = tables.merge(self.runs, fresh), finalists
  end
end

--- The best of the finalists that still stand, else the best of all.
---@return Build?
function Standings:winner()
  local ranked = self:ranked()
  return tables.find(ranked, function(build)
    return tables.index(self.finalists or {}, build)
  end) or ranked[1]
end

--- One build, as results.json lists it.
---@private
---@param build Build
---@return table
function Standings:entry(build)
  local result, is_built = assert(build.result), build:is_ok()
  return {
    folder = build.name,
    file = is_built and build.name .. "/" .. build:product() or nil,
    status = self:status(build),
    config = build.config,
    target_mhz = build.fmax,
    seed = build.seed,
    fmax_mhz = result.fmax_mhz,
    resources = fpga_rows.resources(self.loop.trials.target.board, result.resources),
    compiler = result.compiler,
    build_host = result.host,
    seconds = result.seconds,
    predicted = is_built and self.loop:predict(build).value or nil,
    measured = self:measured(build),
  }
end

---@param winner Build
---@param fields table for every row
---@return Row[]
function Standings:rows(winner, fields)
  local trials, prediction = self.loop.trials, self.loop:predict(winner)
  local file, runs = winner.name .. "/" .. winner:product(), self.runs[winner.name] or {}
  fields = tables.merge(fields, fpga_rows.built(trials.target.board, file, winner.result), {
    bitstream_sha256 = host.sha256(files.read(winner.path .. "/" .. winner:product()) or ""),
    provisional = trials.cards.is_fpga and runs[1] and not runs[2] or nil,
  })
  local list = runs[1] and fpga_rows.measured(trials, prediction, runs, fields)
    or { fpga_rows.predicted(trials, prediction, fields) }
  local builds =
    tables.distinct(tables.join({ winner }, self:ranked(), self.loop:ended("hardware")))
  local corrector = corrections.from(self.loop.report, self.loop.hardware)
  list[1].corrections = json.object(corrector(winner.config))
  list[1].bitstreams = tables.map(builds, function(build)
    return self:entry(build)
  end)
  return list
end

return Standings
