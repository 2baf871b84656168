-- The stages of an FPGA's FFT: a feed-forward pipeline of radix 2^2, by decimation in frequency.
--
-- A word of `width` points enters in every cycle. So each bit of a point's index is either a bit of
-- its lane, or of the cycle in which it passes. Butterflies pair lanes, from the index's highest
-- bit down. Where that bit is in the cycle, delay lines first exchange it with a bit of the lane.
local powers = require("support.powers")
local tables = require("support.tables")

---@class FftPipelineStage
---@field bit integer The bit of the index that its butterflies pair.
---@field mask integer The bit of the lane number that then holds it.
---@field delay? integer In cycles, if the stage begins with an exchange.
---@field before integer Cycles from the pipeline's start to its own.
---@field partner? integer The `mask` of the stage before, if this is the second of a pair.
---@field roots? FftRoots Given if a pair ends here and more stages follow.

--- A table with a word for each value of the index's lower bits that are in the cycle.
---@class FftRoots
---@field rows integer
---@field first integer Its first word, among those of all tables.
---@field cycle_bits integer[] The bits of the cycle that select the row, the lowest first.
---@field columns table<integer, integer> By lane, from 0. A root of 1 has none.

---@class FftPipeline
---@field stages FftPipelineStage[]
---@field latency integer In cycles.
---@field root_words integer
---@field order integer[] The frequency's bit for each bit of an output's place, the lowest first.

--- The host program lays out each word in quarters, one for each power of the root from 0 to 3.
---@param stage FftPipelineStage
---@param held integer[] The bit of the index in each place, the lanes' first.
---@param width integer
---@param first integer
---@return FftRoots
local function roots_after(stage, held, width, first)
  local lane_bits, quarter = powers.log2(width), width // 4
  local columns = {}
  for lane = 0, width - 1 do
    local power = (lane & stage.partner ~= 0 and 1 or 0) + (lane & stage.mask ~= 0 and 2 or 0)
    columns[lane] = power > 0 and power * quarter + lane % math.min(quarter, 1 << stage.bit) or nil
  end
  local cycle_bits = tables.map(tables.range(lane_bits - 2, stage.bit - 1), function(bit)
    return tables.index(held, bit) - 1 - lane_bits
  end)
  return { rows = 1 << #cycle_bits, first = first, cycle_bits = cycle_bits, columns = columns }
end

---@param length integer A power of two, of at least two words.
---@param width integer A power of two, at least 4.
---@return FftPipeline
local function build(length, width)
  local bits, lane_bits = powers.log2(length), powers.log2(width)
  local held, pipeline = tables.range(0, bits - 1), { stages = {}, latency = 0, root_words = 0 }
  for number = 1, bits do
    local stage = { bit = bits - number, before = pipeline.latency }
    local place, is_second = assert(tables.index(held, stage.bit)), number % 2 == 0
    if place > lane_bits then
      -- A pair has the two highest lane bits, so a quarter of the lanes need no multiplier.
      local lane = is_second and lane_bits - 1 or lane_bits
      stage.delay = 1 << (place - 1 - lane_bits)
      pipeline.latency = pipeline.latency + stage.delay
      held[place], held[lane], place = held[lane], held[place], lane
    end
    stage.mask = 1 << (place - 1)
    stage.partner = is_second and pipeline.stages[number - 1].mask or nil
    if is_second and stage.bit > 0 then
      stage.roots = roots_after(stage, held, width, pipeline.root_words)
      pipeline.root_words = pipeline.root_words + stage.roots.rows
    end
    pipeline.stages[number] = stage
  end
  pipeline.order = tables.map(held, function(bit)
    return bits - 1 - bit
  end)
  return pipeline
end

local built = {}

--- A plan asks for the same few pipelines thousands of times, so they are kept. Do not change one.
---@param config Config It needs only n and width.
---@return FftPipeline
return function(config)
  local key = config.n .. " " .. config.width
  built[key] = built[key] or build(config.n, config.width)
  return built[key]
end
