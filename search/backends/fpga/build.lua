-- One build of an FPGA design, in a folder of its own that outlives the tune. The folder is its
-- only state: a new journal, fingerprint or version finds it by what it holds.
local boards = require("search.backends.fpga.boards")
local files = require("support.files")
local fpga_project = require("search.backends.fpga.project")
local host = require("host")
local json = require("support.json")
local secrets = require("support.secrets")
local shapes = require("support.shapes")
local tables = require("support.tables")
local template = require("generator.template")
local tree = require("search.backends.fpga.vendor_reports.tree")
local values = require("results.format.values")

--- How a build ended, as build.json keeps it.
---@class BuildResult: BuildFigures
---@field status Status
---@field seconds? number
---@field host? string where it was built
---@field compiler? string its version
---@field limit? number the seconds that it was given

--- What all the builds of one benchmark share.
---@class BuildScope
---@field design FpgaDesign
---@field target FpgaTarget
---@field root string the tune's folder

---@class Build
---@field scope BuildScope
---@field stage "report"|"hardware"
---@field config Config
---@field fmax? number the clock that is asked for
---@field seed? integer
---@field hardware string the same for all builds of one circuit
---@field name string of its folder, relative to the tune's
---@field path string
---@field step FpgaStep
---@field result? BuildResult once it has ended
local Build = {}
Build.__index = Build

Build.FOLDERS = { report = "estimates", hardware = "bitstreams" }

--- Neither comments nor spacing change a circuit, nor does an n that is only an argument.
---@param scope BuildScope
---@param config Config
---@return string
function Build.hardware_of(scope, config)
  local design, target = scope.design, scope.target
  local source = design.source(config, target):gsub("/%*.-%*/", ""):gsub("//[^\n]*", "")
  return host.sha256(json.encode({
    (source:gsub("%s+", "")),
    boards.package(target.board, config).target,
    config.bank_type,
    tables.map(fpga_project.units(design, config, target), function(unit)
      return { unit.name, unit.banks }
    end),
  }))
end

--- An estimate serves every clock and seed.
---@param scope BuildScope
---@param stage "report"|"hardware"
---@param config Config
---@param closure {fmax: number?, seed: integer?}
---@return Build
function Build.new(scope, stage, config, closure)
  local hardware = Build.hardware_of(scope, config)
  local name = ("%s/%s-%s"):format(Build.FOLDERS[stage], scope.design.name, hardware:sub(1, 12))
  if stage == "hardware" then
    name = ("%s-%.0fmhz-seed%d"):format(name, closure.fmax, closure.seed)
  end
  return setmetatable({
    scope = scope,
    stage = stage,
    config = config,
    fmax = closure.fmax,
    seed = closure.seed,
    hardware = hardware,
    name = name,
    path = scope.root .. "/" .. name,
    step = fpga_project.step(scope.design, config, scope.target, stage, closure),
  }, Build)
end

--- The file that exists only once the build has succeeded. It is the bitstream, if there is one.
---@return string relative to the build's folder
function Build:product()
  return self.step.binary or "build.done"
end

---@return boolean
function Build:has_succeeded()
  return files.kind(self.path .. "/" .. self:product()) ~= nil
end

--- Its files by name. Those that the folder already has are what was built, and stand.
---@param placement? integer[]
---@return table<string, string>
function Build:project(placement)
  local options = { fmax = self.fmax, seed = self.seed, placement = placement }
  local project = fpga_project.files(self.scope.design, self.config, self.scope.target, options)
  for name, content in pairs(project) do
    project[name] = files.read(self.path .. "/" .. name) or content
  end
  return project
end

--- Writes the project, and the script that builds it.
---@param placement integer[]
---@param seconds number its limit
---@param site? Site
function Build:prepare(placement, seconds, site)
  files.ensure_directory(self.path)
  for name, content in pairs(self:project(placement)) do
    files.write(self.path .. "/" .. name, content)
  end
  files.remove(self.path .. "/build.state")
  files.remove(self.path .. "/setup.log")
  local given = { build = self, site = site or {}, tables = tables }
  function given.quote(word)
    return secrets.shell_word(word, site and site.secrets or {})
  end
  given.seconds, given.line = ("%.3f"):format(seconds), fpga_project.shell_line
  files.write(self.path .. "/build.sh", template.render("fpga/build.sh.in", given), "777")
end

--- What the script has said: its host once it starts, and the rest when it ends.
---@return {host: string?, code: integer?, seconds: integer?}
function Build:state()
  local line = files.read(self.path .. "/build.state") or ""
  local node, code, seconds = line:match("^(%S+) ?(%d*) ?(%d*)")
  return { host = node, code = tonumber(code or ""), seconds = tonumber(seconds or "") }
end

---@return string
function Build:log()
  return files.read(self.path .. "/build.log") or ""
end

--- Records the end, with the figures of the reports.
---@param fields {status: Status, compiler: string?, limit: number?}
function Build:settle(fields)
  local state, scope = self:state(), self.scope
  local units = fpga_project.units(scope.design, self.config, scope.target)
  local stage = self.stage == "hardware" and "final" or "estimate"
  local figures = fields.status == "ok" and tree.figures(self.path, stage, units) or {}
  self.result = tables.merge(fields, figures, { seconds = state.seconds, host = state.host })
  files.write(self.path .. "/build.json", json.encode(self.result, { indent = true }) .. "\n")
end

local RESULT = shapes.refined(
  shapes.object({
    status = shapes.text,
    ["compiler?"] = shapes.text,
    ["host?"] = shapes.text,
    ["seconds?"] = shapes.number(0, 1e9),
    ["fmax_mhz?"] = shapes.number(1, 1e6),
    ["resources?"] = shapes.object({
      ["logic?"] = values.amount,
      ["ram_blocks?"] = values.amount,
      ["dsp?"] = values.amount,
      ["logic_unit?"] = shapes.text,
      ["ram_unit?"] = shapes.text,
    }),
  }),
  function(kept)
    return kept.status == "timeout" and shapes.object({ limit = values.amount })
  end
)

--- What a folder's build.json holds; nothing, if that is absent or damaged.
---@param path string
---@return BuildResult
function Build.result_in(path)
  local kept = json.decode(files.read(path .. "/build.json", 1 << 20) or "")
  return not shapes.mistake(RESULT, kept) and kept or {}
end

--- Takes up what an earlier call, or a batch job that outlived it, has left. A build is open again
--- if its job was ended from outside, or if it ran out of time and the limit is now longer.
---@param limit number seconds
---@param compiler? string the version of the one at hand
---@return Build self
function Build:recall(limit, compiler)
  local kept = Build.result_in(self.path)
  if not self:has_succeeded() then
    local is_open = kept.status == "ok"
      or kept.status == "crash"
      or kept.status == "timeout" and kept.limit < limit
    self.result = kept.status and not is_open and kept or nil
  elseif kept.status == "ok" then
    self.result = kept
  else
    self:settle({ status = "ok", compiler = compiler })
  end
  return self
end

---@return boolean
function Build:is_ok()
  return self.result ~= nil and self.result.status == "ok"
end

return Build
