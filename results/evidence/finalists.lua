-- The finalists of each search, with their spreads and ties.
local blocks = require("results.blocks")
local statistics = require("support.statistics")
local tables = require("support.tables")
local wording = require("results.wording")

local METHOD = "Each figure is a median, with the worst and the best of its runs. Finalists that "
  .. "tie cannot be told apart from the noise."

---@param row Row
---@return string?
local function meaning(row)
  if row.benchmark == "gemm" and row.backend == "c" then
    return "Each figure is the harmonic mean of the square product's rate and the update's."
  elseif row.benchmark == "beff" then
    return "Each figure is the harmonic mean of the natural ring's and the random rings', for one "
      .. "rank. Only the row `b_eff` above is a total over the ranks, and a mean over all sizes up "
      .. "to 1 MiB."
  end
  return nil
end

---@param config Config
---@param winner Config
---@return string
local function changes(config, winner)
  local changed = {}
  for name, value in pairs(config) do
    if value ~= winner[name] then
      changed[name] = value
    end
  end
  return "as 1, but " .. tables.describe(changed)
end

--- The spreads share a scale, from the least run of all to the greatest.
---@param row Row
---@return Block
local function race(row)
  local ends = tables.join(table.unpack(tables.field(row.finalists, "spread")))
  local least, most = table.unpack(statistics.spread(ends))
  local function place_of(value)
    return most > least and (value - least) / (most - least) or 0.5
  end
  local rows, winner = {}, row.finalists[1].config
  for place, finalist in ipairs(row.finalists) do
    local is_predicted = finalist.basis == "predicted"
    rows[place] = {
      finalist.tied and "tied with 1" or place,
      blocks.marked(wording.figure(finalist, row.unit), is_predicted),
      {
        low = place_of(finalist.spread[1]),
        middle = place_of(finalist.value),
        high = place_of(finalist.spread[2]),
        is_predicted = is_predicted,
      },
      place == 1 and tables.describe(winner) or changes(finalist.config, winner),
    }
  end
  local spread = { title = "spread", is_drawn = true }
  return blocks.table({ "place", "figure", spread, "configuration" }, rows)
end

---@param row Row with a kernel
---@return Block
local function source(row)
  local kernel = row.kernel
  local has_won = tables.describe(kernel.config) == tables.describe(row.config)
  local is_solver = row.benchmark == "hpl" and row.backend == "c"
  local role = is_solver and "the source of the solver's update"
    or has_won and "the winner"
    or "the best generated kernel, which lost to the library"
  local format = kernel.library and "`%s` (built as `%s`) is " or "`%s` is "
  return blocks.paragraph(blocks.text(format .. role .. ".", kernel.file, kernel.library))
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local content = {}
  for _, row in ipairs(evidence.document.results) do
    if row.finalists and row.finalists[1] then
      local words = meaning(row)
      content = tables.join(
        content,
        { blocks.heading(wording.title(row) .. ", " .. wording.threads(row), 3) },
        { words and blocks.paragraph(blocks.text(words)) },
        { race(row), row.kernel and source(row) }
      )
    end
  end
  return blocks.section(
    "Finalists",
    tables.join({ content[1] and blocks.paragraph(METHOD) }, content)
  )
end
