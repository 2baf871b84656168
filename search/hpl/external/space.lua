-- The space of a user's binary: that of the built-in solver, and what only HPL proper has.
local grids = require("support.grids")
local hpl_files = require("generator.hpl_files")
local hpl_space = require("search.hpl.space")
local preloads = require("search.hpl.external.preloads")
local tables = require("support.tables")

local external_space = {}

external_space.LAST_NETLIB_BCAST = 5

local UNTUNED_NB = 128

---@param tools Tools
---@return Parameter[]
function external_space.parameters(tools)
  local plain = preloads.plain(tools)
  local tuned = tables.map(plain, preloads.tuned_over)
  return {
    { "blas", tables.join(plain, tuned), doc = "the BLAS that is preloaded" },
    { "bcast", { 1, 0, 2, 3, 4, 5, 7, 6 }, doc = "broadcast of the panel; 6 and 7 are vendors'" },
    { "l1", { 0, 1 }, doc = "the panel's triangle is transposed, or not" },
    { "u", { 0, 1 }, doc = "the row panel is transposed, or not" },
    { "equil", { 1, 0 }, doc = "even out the pieces of U" },
    { "align", { 8 }, range = { 1, 4096 }, doc = "alignment in doubles" },
  }
end

---@param context Context
---@return Space
function external_space.new(context)
  local more = external_space.parameters(context.tools)
  return hpl_space.new(context.machine, context.request.pins.hpl, more)
end

--- The tests of --from, or else netlib's starting point with one rank for each core.
---@param context Context
---@return Config[]
function external_space.untuned(context)
  local grid = grids.of(context.machine.cores)[1]
  local usual = { nb = UNTUNED_NB, layout = "core", p = grid[1], q = grid[2] }
  local given = context.request.baselines
  return tables.map(#given > 0 and given or { usual }, function(config)
    return tables.merge(hpl_files.defaults, config, { blas = preloads.INSTALLED })
  end)
end

--- Whether a configuration from outside the space, such as the untuned one, may be emitted.
---@param space Space
---@param pins Pins
---@param config Config
---@return boolean
function external_space.obeys(space, pins, config)
  return #tables.filter(space.names, function(name)
    return pins[name] and not tables.index(space.values[name], config[name])
  end) == 0
end

return external_space
