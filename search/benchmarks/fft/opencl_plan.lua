-- What the OpenCL template of the FFT is told: a configuration, fitted to its size and ranks.
local powers = require("support.powers")
local stages = require("search.benchmarks.fft.stages")
local tables = require("support.tables")

local plan = {}

--- Makes transforms of `part * rows` points from `rows` of `part`.
---@class FftPass
---@field rows integer of a tile
---@field columns integer of a tile
---@field part integer
---@field step integer N-th roots of unity between two of its twiddles
---@field stages FftStage[] within a tile
---@field across? boolean it combines the ranks' transforms

---@param config Config
---@param ranks integer that share one transform
---@return FftPass[]
local function passes(config, ranks)
  local points = config.length or config.n
  local own = points // ranks
  local list = tables.map(stages.between(1, own, config.span), function(stage)
    local side = stage.part > 1 and stage.part or own // stage.radix
    local columns = math.min(config.columns, side)
    return {
      rows = stage.radix,
      columns = columns,
      part = stage.part,
      step = points // stage.points,
    }
  end)
  if ranks > 1 then
    local room = math.max(1, config.span * config.columns // ranks)
    local columns = math.min(config.columns, own // ranks, room)
    list[#list + 1] =
      { rows = ranks, columns = columns, part = own // ranks, step = 1, across = true }
  end
  for _, pass in ipairs(list) do
    pass.stages = stages.between(1, pass.rows, config.radix)
  end
  return list
end

--- The most that a work-group needs, with the gap after each row.
---@param config Config
---@return integer points
function plan.local_points(config)
  return config.span * (config.columns + (config.columns > config.lanes and config.lanes or 0))
end

---@param config Config
---@param ranks integer that share one transform
---@return table<string, any>
function plan.values(config, ranks)
  local points, list = config.length or config.n, passes(config, ranks)
  local fine = 1 << (powers.log2(points) // 2)
  local inner = math.max(table.unpack(tables.field(list, "rows")))
  return {
    points = points,
    ranks = ranks,
    passes = list,
    lanes = math.min(config.lanes, table.unpack(tables.field(list, "columns"))),
    radices = stages.radices(tables.join(table.unpack(tables.field(list, "stages")))),
    roots = { fine = fine, coarse = points // fine, inner = inner },
    reversed = stages.reversed,
    log2 = powers.log2,
  }
end

return plan
