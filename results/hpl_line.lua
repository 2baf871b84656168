-- Single lines of an HPL log: launcher labels, the T/V header, result rows and verdicts.
local hpl_line = {}

--- The options come from the variant, and are nil where a vendor's does not give them.
---@class HplRow
---@field variant string
---@field n integer
---@field nb integer
---@field p integer
---@field q integer
---@field seconds number
---@field gflops number
---@field passed? boolean nil without a verdict
---@field residual? number given with a verdict; it may be NaN or infinite
---@field threshold? number
---@field pmap? integer
---@field depth? integer
---@field bcast? integer|string a vendor's own broadcast is a letter
---@field rfact? integer
---@field ndiv? integer
---@field pfact? integer
---@field nbmin? integer

local NETLIB_COLUMNS = { n = 2, nb = 3, p = 4, q = 5, time = 6, gflops = 7 }
local FACTORIZATIONS = { L = 0, C = 1, R = 2 }
local LONGEST_VARIANT = 48

-- What Open MPI, MPICH and srun or Flux put before each line when asked to label output.
local LABELS =
  { "^[^[<]*(%b[])<std%l+>:()", "^[^[<]*<std%l+>:()()", "^%s*(%[%d+%])()", "^%s*(%d+):()" }

---@param line string
---@return string label
---@return string text trimmed
function hpl_line.split_label(line)
  local label, start = "", 1
  for _, pattern in ipairs(LABELS) do
    local found, after = line:match(pattern)
    if found then
      label, start = found, after
      break
    end
  end
  local first = line:find("%S", start)
  return label, first and line:match("^.*%S", first) or ""
end

---@param text string
---@return string[]
function hpl_line.words(text)
  local words = {}
  for word in text:gmatch("%S+") do
    words[#words + 1] = word
  end
  return words
end

---@param word? string
---@return integer?
function hpl_line.integer(word)
  return word and word:find("^%d+$") and math.tointeger(tonumber(word)) or nil
end

---@param word? string
---@return number?
function hpl_line.finite(word)
  local number = tonumber(word or "")
  return number and math.abs(number) < math.huge and number + 0.0 or nil
end

---@param row HplRow
local function decode_variant(row)
  row.pmap = row.variant:sub(2, 2) == "C" and 1 or 0
  local depth, bcast, rfact, ndiv, pfact, nbmin =
    row.variant:match("^W.(%d+)(%w)([LCR])(%d+)([LCR])(%d+)$")
  if depth then
    row.depth, row.bcast = hpl_line.integer(depth), hpl_line.integer(bcast) or bcast
    row.rfact, row.ndiv = FACTORIZATIONS[rfact], hpl_line.integer(ndiv)
    row.pfact, row.nbmin = FACTORIZATIONS[pfact], hpl_line.integer(nbmin)
  end
end

--- NVIDIA's rate per GPU follows in brackets, in the header and in the row.
---@param text string
---@return string[]
local function cells(text)
  return hpl_line.words(text:match("^[^(]*"))
end

--- The position of each column of a T/V header, by its name in lower case.
---@param header string
---@return table<string, integer>
function hpl_line.columns(header)
  local columns = {}
  for index, name in ipairs(cells(header:lower())) do
    columns[name] = columns[name] or index
  end
  return columns
end

---@param text string
---@param columns? table<string, integer>
---@return HplRow? row nil unless every column holds its number
function hpl_line.row(text, columns)
  local words = cells(text)
  -- Without a header, an added column would shift the others unnoticed.
  columns = columns or (#words == NETLIB_COLUMNS.gflops and NETLIB_COLUMNS or {})
  local n, nb = hpl_line.integer(words[columns.n]), hpl_line.integer(words[columns.nb])
  local p, q = hpl_line.integer(words[columns.p]), hpl_line.integer(words[columns.q])
  local seconds, gflops =
    hpl_line.finite(words[columns.time]), hpl_line.finite(words[columns.gflops])
  if not (n and nb and p and q and seconds and gflops) or #words[1] > LONGEST_VARIANT then
    return nil
  end
  local row =
    { variant = words[1], n = n, nb = nb, p = p, q = q, seconds = seconds, gflops = gflops }
  decode_variant(row)
  return row
end

--- Adds a "||Ax-b||" line to its row. HPL 1.0 prints three, and one failure among them decides.
---@param text string
---@param row HplRow
function hpl_line.judge(text, row)
  local failed = text:find("FAILED", 1, true)
  if row.passed == false or not (failed or text:find("PASSED", 1, true)) then
    return
  end
  local word = text:match("^[^=]*=%s*(%S*)") or ""
  local residual = hpl_line.finite(word)
  row.passed = not failed and residual ~= nil
  if residual then
    row.residual = math.max(residual, row.residual or residual)
  else
    row.residual = word:lower():find("inf", 1, true) and math.huge or 0 / 0
  end
end

return hpl_line
