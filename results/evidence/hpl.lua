-- The emitted HPL.dat, how to run it, and what is known of that run.
local blocks = require("results.blocks")
local confirmations = require("results.confirmations")
local emitted_dat = require("results.emitted_dat")
local headlines = require("results.headlines")
local tables = require("support.tables")
local wording = require("results.wording")

local PHASES = { "update", "panel", "swap", "broadcast", "waiting", "solve" }

---@param row Row
---@return string
local function residual(row)
  local format = ", with a scaled residual of %.2g (the limit is 16)"
  return row.residual and format:format(row.residual) or ""
end

---@param emitted Row
---@return Prose
local function standing(emitted)
  local memory, time = wording.memory(emitted), wording.solve_time(emitted)
  if emitted.basis == "predicted" then
    local state = emitted.confirmations and "This HPL.dat has no passing run yet"
      or "This size has not been run"
    local format = "%s: its rate is *predicted* from %s. It will take %s and %s; "
      .. "`tune --confirm` runs it."
    return blocks.text(format, state, emitted.method, memory, time)
  end
  local format = "This size has been run (`%s`), and passed%s. It took %s and %s. The "
    .. "rate predicted for it was %.1f GFLOP/s, within %.1f to %.1f."
  local value, spread = emitted.prediction.value, emitted.prediction.spread
  local log = (confirmations.last_pass(emitted) or {}).log or "confirm.log"
  return blocks.text(format, log, residual(emitted), memory, time, value, spread[1], spread[2])
end

--- None where the only one is the pass that the emitted row shows.
---@param emitted Row
---@return Block[]
local function attempts(emitted)
  local list = tables.map(emitted.confirmations or {}, function(attempt)
    return confirmations.describe(attempt, emitted)
  end)
  local is_shown = emitted.basis == "measured" and #list == 1
  return is_shown and {} or blocks.list(list, "Every full run in this folder, oldest first:")
end

---@param baseline Row
---@param emitted Row
---@return string
local function against(baseline, emitted)
  local gain = emitted.predicted_gain
  return ("The baseline gave %s at that size. It is %s.%s"):format(
    wording.figure(baseline),
    baseline.source,
    gain and (" The gain predicted at full size is %.2f x."):format(gain) or ""
  )
end

---@param hpl Row with a profile
---@return Block
local function profile(hpl)
  local total, rows, bars = 0, {}, {}
  for _, phase in ipairs(PHASES) do
    total = total + hpl.profile[phase]
  end
  for index, phase in ipairs(PHASES) do
    local seconds = hpl.profile[phase]
    local share = ("%.1f%%"):format(100 * seconds / math.max(total, 1e-9))
    rows[index] = { phase, ("%.3f"):format(seconds), share }
    bars[index] = { label = phase, value = seconds, text = ("%.3f s, %s"):format(seconds, share) }
  end
  return blocks.picture({
    form = "bars",
    title = ("Where the time went at N = %d"):format(hpl.config.n),
    caption = "Each is a mean over the ranks.",
    data = { bars = bars, most = total },
    table = blocks.table({ "phase", blocks.numeric("seconds"), blocks.numeric("share") }, rows),
  })
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local main = headlines.main_rows(evidence.document.results)
  local hpl, emitted = main.hpl, main.emitted
  if not (hpl and emitted) then
    return {}
  end
  local format, batch = "`./run-hpl.sh` runs this `HPL.dat`, tuned for %s: %s.", emitted.batch
  local commands = tables.join(
    blocks.text(format, hpl.binary, wording.hpl_shape(emitted.config)),
    batch and blocks.text(" `%s %s` runs it as a job of its own.", batch.submit, batch.file) or {}
  )
  local passed = "The same settings passed complete solves of N = %d%s."
  local content = tables.join({
    blocks.paragraph(commands),
    blocks.listing(emitted_dat(emitted, evidence.document.machine)),
    blocks.paragraph(standing(emitted)),
  }, attempts(emitted), { blocks.paragraph(passed:format(hpl.config.n, residual(hpl))) })
  content[#content + 1] = main.baseline and blocks.paragraph(against(main.baseline, emitted))
  content[#content + 1] = hpl.profile and profile(hpl)
  return blocks.section("HPL", content)
end
