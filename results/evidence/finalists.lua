-- The finalists of each search, with their spreads and ties.
local blocks = require("results.blocks")
local statistics = require("support.statistics")
local tables = require("support.tables")
local text = require("support.text")
local wording = require("results.wording")

local METHOD = "Finalists ran in turn. Those that tie cannot be told apart from the noise, and the "
  .. "model's guess wins a tie unless another was faster round for round. A winner that tied was "
  .. "timed afresh, so its figure under All results may differ from that here."

local LEAST_SCALE = 0.1 -- of the best run, so that a small difference is drawn small

---@param row Row
---@return string?
local function meaning(row)
  if row.benchmark == "gemm" and row.backend == "c" then
    return "Each figure is the harmonic mean of the square product's rate and the update's."
  elseif row.benchmark == "beff" then
    return "Each figure is the harmonic mean of the natural ring's and the random rings', for one "
      .. "rank."
  end
  return nil
end

--- The spreads share a scale, which ends at the greatest run of all.
---@param row Row
---@return Block
local function race(row)
  local ends = tables.join(table.unpack(tables.field(row.finalists, "spread")))
  local least, most = table.unpack(statistics.spread(ends))
  least = math.min(least, (1 - LEAST_SCALE) * most)
  local function place_of(value)
    return (value - least) / (most - least)
  end
  local rows = {}
  for place, finalist in ipairs(row.finalists) do
    local is_predicted = finalist.basis == "predicted"
    rows[place] = {
      finalist.tied and "tied with 1" or place,
      blocks.marked(text.figure(finalist.value), is_predicted),
      wording.basis(finalist),
      {
        low = place_of(finalist.spread[1]),
        middle = place_of(finalist.value),
        high = place_of(finalist.spread[2]),
        is_predicted = is_predicted,
      },
      place == 1 and row.no_effect and wording.winner(row)
        or wording.variant(finalist.config, row.finalists[1].config),
    }
  end
  local scale =
    { title = ("scale: %s to %s"):format(text.figure(least), text.figure(most)), is_drawn = true }
  return blocks.table({ "place", blocks.numeric(row.unit), "basis", scale, "configuration" }, rows)
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local content = {}
  for _, row in ipairs(evidence.document.results) do
    if row.finalists and row.finalists[2] then
      local words = meaning(row)
      local own = tables.join({ words and blocks.paragraph(words) }, { race(row) })
      content = tables.join(content, blocks.section(wording.heading(row), own, 3))
    end
  end
  return blocks.section(
    "Finalists",
    tables.join({ content[1] and blocks.paragraph(METHOD) }, content)
  )
end
