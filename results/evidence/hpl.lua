-- The emitted HPL.dat, how to run it, and what is known of that run.
local blocks = require("results.blocks")
local emitted_dat = require("results.emitted_dat")
local headlines = require("results.headlines")
local tables = require("support.tables")
local text = require("support.text")

local PHASES = { "update", "panel", "swap", "broadcast", "waiting", "solve" }

---@param emitted Row
---@return Block
local function standing(emitted)
  if emitted.basis == "predicted" then
    local format = "This size has not been run. Its rate is *predicted* from %s, and stays so "
      .. "until `--confirm` has run it, which will take about %s."
    return blocks.paragraph(blocks.text(format, emitted.method, text.duration(emitted.seconds)))
  end
  local format = "This size has been run, and passed (`confirm.log`). The rate predicted for it "
    .. "was %.1f GFLOP/s, within %.1f to %.1f."
  local prediction = emitted.prediction
  return blocks.paragraph(blocks.text(format, prediction.value, table.unpack(prediction.spread)))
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
    title = "Where the time of that solve went, as a mean over the ranks",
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
  local tuned = "`./run-hpl.sh` runs `HPL.dat`, which Flopsmith tuned for %s: %s."
  local batch = emitted.batch
    and blocks.text(
      "`%s %s` runs it as a job of its own.",
      emitted.batch.submit,
      emitted.batch.file
    )
  local residual = hpl.residual
    and (", with a scaled residual of %.2g (the limit is 16)"):format(hpl.residual)
  local passed = "The same settings passed complete solves of N = %d%s."
  return blocks.section(
    "HPL",
    tables.join(
      { blocks.paragraph(blocks.text(tuned, hpl.binary, tables.describe(emitted.config))) },
      { batch and blocks.paragraph(batch) },
      {
        blocks.listing(emitted_dat(emitted, evidence.document.machine)),
        standing(emitted),
        blocks.paragraph(passed:format(hpl.config.n, residual or "")),
        hpl.profile and profile(hpl),
      }
    )
  )
end
