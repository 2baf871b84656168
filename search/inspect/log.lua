-- What inspect says of an HPL or hpcc log.
local hpl_log = require("results.hpl_log")
local json = require("support.json")
local tables = require("support.tables")

local inspect_log = {}

local MOST_NAMED = 10 -- every rank may print the same error
local ROW_FORMAT = "  %4s  %-12s %9s %5s %9s %10s %12s %10s  %s"

---@param rows HplRow[]
---@return integer? number of the fastest row that is a result
local function find_best(rows)
  local best
  for number, row in ipairs(rows) do
    if hpl_log.is_verified(row) and (not best or row.gflops > rows[best].gflops) then
      best = number
    end
  end
  return best
end

---@param noun string
---@param numbers integer[]
---@return string such as "rows 1, 2"
local function enumerate(noun, numbers)
  local named = table.concat(numbers, ", ", 1, math.min(#numbers, MOST_NAMED))
  local more = #numbers > MOST_NAMED and (" and %d more"):format(#numbers - MOST_NAMED) or ""
  return ("%s%s %s%s"):format(noun, #numbers > 1 and "s" or "", named, more)
end

---@type { [1]: string, [2]: fun(row: HplRow, log: HplLog): boolean }[]
local ROW_CHECKS = {
  {
    "FAILED the residual check, so the rate is not a result",
    function(row)
      return row.passed == false
    end,
  },
  {
    "no verdict (the check was off, or the log is cut short), so the rate is unverified",
    function(row)
      return row.passed == nil
    end,
  },
  {
    "checked against a threshold above the standard 16",
    function(row)
      return (row.threshold or 0) > hpl_log.THRESHOLD
    end,
  },
  {
    "marked PASSED with a residual that the standard threshold of 16 would fail",
    function(row)
      return row.passed == true and row.residual >= hpl_log.THRESHOLD
    end,
  },
  {
    "N = 0, so nothing was solved; HPL reads a placeholder or a misplaced word as 0",
    function(row)
      return row.n == 0
    end,
  },
  {
    "these are hpcc's defaults, which it runs when hpccinf.txt is missing or refused",
    function(row, log)
      return log.hpcc and row.variant == "WC11C2R4" and row.nb == 80 and row.n % 160 == 0
    end,
  },
}

---@param log HplLog
---@param warnings string[]
local function warn_of_rows(log, warnings)
  for _, check in ipairs(ROW_CHECKS) do
    local numbers = {}
    for number, row in ipairs(log.results) do
      numbers[#numbers + 1] = check[2](row, log) and number or nil
    end
    if #numbers > 0 then
      warnings[#warnings + 1] = enumerate("row", numbers) .. ": " .. check[1]
    end
  end
end

---@param log HplLog
---@return string[]
local function list_warnings(log)
  local warnings = tables.first(log.errors, MOST_NAMED)
  if #log.errors > MOST_NAMED then
    warnings[#warnings + 1] = ("%d more HPL errors follow"):format(#log.errors - MOST_NAMED)
  end
  warn_of_rows(log, warnings)
  if #log.unreadable > 0 then
    warnings[#warnings + 1] = enumerate("line", log.unreadable)
      .. ": left out, since the row is damaged or does not match a T/V header"
  end
  if log.skipped > 0 then
    warnings[#warnings + 1] = ("HPL skipped %d of its tests, often for lack of memory"):format(
      log.skipped
    )
  end
  if log.cut_short then
    warnings[#warnings + 1] = "a run in this log is cut short: it was stopped, or is still going"
  end
  if #log.results == 0 then
    warnings[#warnings + 1] = "the log holds no result"
  end
  return warnings
end

---@param log HplLog
---@return table document
function inspect_log.document(log)
  local results = {}
  for number, row in ipairs(log.results) do
    results[number] = {
      variant = row.variant,
      n = row.n,
      nb = row.nb,
      p = row.p,
      q = row.q,
      seconds = row.seconds,
      gflops = row.gflops,
      passed = row.passed == nil and json.null or row.passed,
    }
  end
  return {
    kind = "hpl-log",
    results = results,
    best = log.results[find_best(log.results)] or json.null,
    parameters = json.object(log.parameters),
    errors = log.errors,
    warnings = list_warnings(log),
  }
end

---@param number integer
---@param row HplRow
---@return string
local function row_line(number, row)
  local gflops, verdict = ("%.7g"):format(row.gflops), "PASSED"
  if row.passed == false then
    gflops, verdict = "-", "FAILED"
  elseif row.passed == nil then
    gflops, verdict = "(" .. gflops .. ")", "unverified"
  end
  local grid, seconds = row.p .. " x " .. row.q, ("%.2f"):format(row.seconds)
  local residual = row.residual and ("%.3g"):format(row.residual):gsub("^%-nan", "nan") or "-"
  return ROW_FORMAT:format(
    number,
    row.variant,
    row.n,
    row.nb,
    grid,
    seconds,
    gflops,
    residual,
    verdict
  )
end

---@param log HplLog
---@return string[] lines
function inspect_log.lines(log)
  local lines = { log.hpcc and "hpcc log" or "HPL log", "" }
  if #log.results > 0 then
    lines[#lines + 1] = ROW_FORMAT:format(
      "row",
      "variant",
      "N",
      "NB",
      "grid",
      "seconds",
      "GFLOP/s",
      "residual",
      "verdict"
    )
    for number, row in ipairs(log.results) do
      lines[#lines + 1] = row_line(number, row)
    end
    lines[#lines + 1] = ""
  end
  local number = find_best(log.results)
  local best = log.results[number]
  local format = "Best: %.7g GFLOP/s, measured and passed (row %d: N = %d, NB = %d, grid %d x %d)"
  lines[#lines + 1] = best and format:format(best.gflops, number, best.n, best.nb, best.p, best.q)
    or "Best: none, since no run passed the standard residual check"
  return lines
end

return inspect_log
