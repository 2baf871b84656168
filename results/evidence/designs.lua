-- FPGA designs: what was built or only checked, its configuration and its resources.
local blocks = require("results.blocks")
local files = require("support.files")
local fpga = require("results.fpga")
local tables = require("support.tables")
local text = require("support.text")
local wording = require("results.wording")

local MODELLED_USE = "Of the board, or of its fullest region, with the shell. What keeps the "
  .. "design from growing is in bold."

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

--- A synthesis report's shares of the board, or else the model's.
---@param row Row
---@return Block?
local function resource_use(row)
  local resources = row.resources or {}
  local shares, is_predicted = resources.shares or row.fullness or {}, not resources.shares
  local bars, rows = {}, {}
  for _, name in ipairs(tables.distinct(tables.join(fpga.RESOURCES, tables.keys(shares)))) do
    if shares[name] then
      local label, words = fpga.unit(resources, name), wording.percent(shares[name])
      local is_limit = name == row.limiting
      rows[#rows + 1] = { blocks.text(is_limit and "*%s*" or "%s", label), words }
      bars[#bars + 1] = {
        label = label,
        value = shares[name],
        text = words,
        is_chosen = is_limit,
        is_predicted = is_predicted,
      }
    end
  end
  local shell = resources.scope == "device" and "with" or "without"
  return bars[1]
    and blocks.picture({
      form = "bars",
      title = is_predicted and "Resource use, predicted"
        or "Resource use, as the compiler reported",
      caption = is_predicted and MODELLED_USE or ("Of the whole FPGA, %s the shell."):format(shell),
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
      files.basename(entry.folder),
      entry.status,
      wording.variant(entry.config, row.bitstreams[1].config),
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
  local words = "The first of these bitstreams is the winner. A prediction is the model's, at the "
    .. "achieved clock; only a run on an FPGA counts as measured. Each folder is in `bitstreams/`, "
    .. "with the project, `build.log` and the compiler's reports."
  return { blocks.paragraph(blocks.text(words)), blocks.table(columns, rows), rates(row) }
end

---@param row Row
---@return Block[]
local function unbuilt(row)
  local rows = tables.map(row.designs, function(entry)
    local predicted = blocks.marked(text.figure(entry.predicted), true)
    local design = wording.variant(entry.config, row.designs[1].config)
    return { design, predicted, fpga.resources(entry.resources) }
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
  for _, row in ipairs(tables.distinct(evidence.document.results, wording.key)) do
    if row.board then
      local figure = wording.figure(row) .. ", " .. row.metric
      local lines = { { "figure", blocks.marked(figure, row.basis == "predicted") } }
      local own = tables.join(
        { blocks.facts(tables.join(lines, fpga.facts(row))), resource_use(row) },
        row.bitstreams and bitstreams(row) or row.check and unbuilt(row) or {}
      )
      local title = ("%s for the %s"):format(wording.name(row), row.board)
      content = tables.join(content, blocks.section(title, own, 3))
    end
  end
  return blocks.section("FPGA designs", content)
end
