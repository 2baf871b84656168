-- FPGA designs: what was built or only checked, its configuration and its resources.
local blocks = require("results.blocks")
local files = require("support.files")
local fpga = require("results.fpga")
local tables = require("support.tables")
local text = require("support.text")

local RESOURCES = { "logic", "ram_blocks", "dsp" }

---@param mhz? number
---@return string
local function clock(mhz)
  return type(mhz) == "number" and ("%.5g"):format(mhz) or ""
end

---@param value? number
---@return string
local function amount(value)
  return value and text.figure(value) or ""
end

--- A model gives shares of the board. Of a synthesis report, only the table has the counts.
---@param row Row
---@return Block?
local function fullness(row)
  local names = tables.distinct(tables.join(RESOURCES, tables.keys(row.fullness or {})))
  local units =
    { logic = row.resources.logic_unit, ram_blocks = row.resources.ram_unit, dsp = "DSP" }
  local bars, rows = {}, {}
  for _, name in ipairs(names) do
    local share = (row.fullness or {})[name]
    if share then
      local label, words = units[name] or name, ("%.0f%%"):format(100 * share)
      local is_limit = name == row.limiting
      rows[#rows + 1] = { blocks.text(is_limit and "*%s*" or "%s", label), words }
      bars[#bars + 1] =
        { label = label, value = share, text = words, is_chosen = is_limit, is_predicted = true }
    end
  end
  return bars[1]
    and blocks.picture({
      form = "bars",
      title = "Resource use, predicted",
      caption = "Of the board, or of its fullest region, with the shell. What keeps the design "
        .. "from growing is in bold.",
      data = { bars = bars, most = 1 },
      table = blocks.table({ "resource", blocks.numeric("share") }, rows),
    })
end

--- The model's rate of each bitstream that was built, and the FPGA's where there is one.
---@param row Row
---@return Block?
local function rates(row)
  local bars, rows = {}, {}
  for index, entry in ipairs(row.bitstreams) do
    for _, basis in ipairs({ "predicted", "measured" }) do
      if entry[basis] then
        local label, words = files.basename(entry.folder), amount(entry[basis]) .. " " .. basis
        rows[#rows + 1] = { label, words }
        bars[#bars + 1] = {
          label = label,
          value = entry[basis],
          text = words,
          is_chosen = index == 1,
          is_predicted = basis == "predicted",
        }
      end
    end
  end
  return bars[2]
    and blocks.picture({
      form = "bars",
      is_wide = true,
      title = "Each bitstream, in " .. row.unit,
      data = { bars = bars },
      table = blocks.table({ "bitstream", blocks.numeric(row.unit) }, rows),
    })
end

---@param row Row
---@return Block[]
local function bitstreams(row)
  local rows = tables.map(row.bitstreams, function(entry)
    local built = { entry.compiler or "an unknown compiler" }
    built[#built + 1] = entry.build_host and "on " .. entry.build_host
    built[#built + 1] = entry.seconds and "in " .. text.duration(entry.seconds)
    return {
      entry.folder,
      entry.status,
      tables.describe(entry.config),
      clock(entry.target_mhz),
      entry.seed,
      clock(entry.fmax_mhz),
      fpga.resources(entry.resources),
      blocks.marked(amount(entry.predicted), entry.predicted ~= nil),
      amount(entry.measured),
      table.concat(built, " "),
    }
  end)
  local columns = tables.join(
    { "folder", "status", "design" },
    tables.map({ "target MHz", "seed", "achieved MHz" }, blocks.numeric),
    { "resources" },
    tables.map({ "predicted " .. row.unit, "measured " .. row.unit }, blocks.numeric),
    { "built" }
  )
  local words = "The first is the winner. A prediction is the model's, at the achieved clock; only "
    .. "a run on an FPGA counts as measured. Each folder has the project, `build.log` and the "
    .. "compiler's reports."
  return { blocks.paragraph(blocks.text(words)), blocks.table(columns, rows), rates(row) }
end

---@param row Row
---@return Block[]
local function unbuilt(row)
  local rows = tables.map(row.designs, function(entry)
    local predicted = blocks.marked(text.figure(entry.predicted), true)
    return { tables.describe(entry.config), predicted, fpga.resources(entry.resources) }
  end)
  local words = "Nothing was synthesized. The source of each verifies on %s; rates and resources "
    .. "are the model's, at %s MHz."
  return {
    blocks.paragraph(words:format(row.check.device, clock(row.fmax_mhz))),
    blocks.table({ "design", blocks.numeric("predicted " .. row.unit), "resources" }, rows),
  }
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local content = {}
  for _, row in ipairs(evidence.document.results) do
    local title = ("%s for the %s"):format(row.benchmark, row.board)
    if row.bitstreams then
      content = tables.join(content, blocks.section("Bitstreams: " .. title, bitstreams(row)))
    elseif row.check or row.board and row.basis == "predicted" and row.fullness then
      local pictured = tables.join(row.check and unbuilt(row) or {}, { fullness(row) })
      content = tables.join(content, blocks.section("Designs: " .. title, pictured))
    end
  end
  return content
end
