-- Reads the output of HPL, of vendors' builds and of hpcc, in one pass.
local hpl_line = require("results.hpl_line")

local hpl_log = {}

--- The standard limit of the scaled residual. A file may set another.
hpl_log.THRESHOLD = 16

---@class HplLog
---@field results HplRow[]
---@field errors string[] each HPL ERROR or HPL WARNING line, joined with its message
---@field parameters table<string, string> the last echo of the input, such as BCAST = "1ringM"
---@field recognized boolean whether anything in the text is HPL's or hpcc's
---@field hpcc boolean whether hpcc wrote any of it
---@field cut_short boolean whether some run began and did not end
---@field skipped integer tests that HPL's tallies call skipped
---@field unreadable integer[] numbers of the lines that start as a row but are not one

---@class HplLogState
---@field log HplLog
---@field line_number integer
---@field awaiting table<string, HplRow> by launcher label, the row that a verdict would belong to
---@field columns? table<string, integer>
---@field threshold? number
---@field echo? { name?: string, words: table<string, string[]> } the last parameter echo
---@field in_echo? boolean
---@field in_hpl? boolean between HPL's banner and its last line
---@field in_hpcc? boolean
---@field elsewhere? boolean in a part of hpcc's output that is not HPL's
---@field error_open? boolean the last error still lacks its message

---@param state HplLogState
---@param text string
---@param label string
local function read_row(state, text, label)
  local row = hpl_line.row(text, state.columns)
  state.awaiting[label] = row
  if row then
    row.threshold = state.threshold
    table.insert(state.log.results, row)
    state.log.recognized = true
  else
    table.insert(state.log.unreadable, state.line_number)
  end
end

---@param state HplLogState
---@param text string
---@param label string
local function read_header(state, text, label)
  state.awaiting[label], state.columns = nil, hpl_line.columns(text)
  state.log.recognized = true
end

---@param state HplLogState
---@param text string
---@param label string
local function read_verdict(state, text, label)
  if state.awaiting[label] then
    hpl_line.judge(text, state.awaiting[label])
  end
end

--- A long list goes on over several lines, which have no name.
---@param state HplLogState
---@param text string
local function read_parameter(state, text)
  local echo = assert(state.echo)
  local name, value = text:match("^(%u[%u%d]*)%s*:(.*)")
  if name then
    echo.name, echo.words[name] = name, {}
  elseif text == "" or text:find("^[-=]") then
    state.in_echo = text == "" and echo.name == nil
    return
  end
  local words = echo.words[echo.name]
  if words and (name or not text:find(":", 1, true)) then
    local more = hpl_line.words(value or text)
    table.move(more, 1, #more, #words + 1, words)
  end
end

--- Nothing of one run's header or rows carries over to the next.
---@param state HplLogState
---@param running boolean
local function start_afresh(state, running)
  state.log.recognized = true
  state.log.cut_short = state.log.cut_short or state.in_hpl == true
  state.in_hpl, state.in_echo, state.awaiting = running, false, {}
  state.columns, state.threshold = nil, nil
end

---@alias HplLogRule { [1]: string, [2]: fun(state: HplLogState, text: string, label: string) }

--- The lines that matter wherever they are.
---@type HplLogRule[]
local FRAME_RULES = {
  {
    "^This is the DARPA/DOE HPC Challenge",
    function(state)
      start_afresh(state, false)
      state.log.cut_short = state.log.cut_short or state.in_hpcc == true
      state.log.hpcc, state.in_hpcc, state.elsewhere = true, true, true
    end,
  },
  {
    "^Begin of %S+ section",
    function(state, text)
      start_afresh(state, false)
      state.elsewhere = not text:find("^Begin of HPL ")
    end,
  },
  {
    "^End of HPL section",
    function(state)
      start_afresh(state, false)
      state.elsewhere = true
    end,
  },
  {
    "^End of HPC Challenge tests",
    function(state)
      state.in_hpcc, state.elsewhere = false, false
    end,
  },
  {
    "^HPL %u+ from process",
    function(state, text)
      table.insert(state.log.errors, text)
      state.log.recognized, state.error_open = true, not text:find(">>>", 1, true)
    end,
  },
  {
    "^>>>",
    function(state, text)
      local errors = state.log.errors
      if state.error_open then
        errors[#errors] = errors[#errors] .. text:sub(4):gsub(" ?<<<$", "")
        state.error_open = false
      end
    end,
  },
}

---@type HplLogRule[]
local HPL_RULES = {
  { "^T/V%s+[^:%s]", read_header },
  { "^W[RC]%w*%d", read_row },
  { "^||Ax%-b||", read_verdict },
  {
    "^HPLinpack %d",
    function(state)
      start_afresh(state, true)
    end,
  },
  {
    "^The following parameter values",
    function(state)
      state.awaiting, state.threshold = {}, nil
      state.echo, state.in_echo, state.log.recognized = { words = {} }, true, true
    end,
  },
  {
    "^%- Computational tests pass if",
    function(state, text)
      state.threshold = hpl_line.finite(table.remove(hpl_line.words(text)))
    end,
  },
  {
    "^%d+ tests skipped",
    function(state, text)
      state.log.skipped = state.log.skipped + (hpl_line.integer(text:match("^%d+")) or 0)
    end,
  },
  {
    "^End of Tests",
    function(state)
      state.in_hpl, state.awaiting = false, {}
    end,
  },
}

---@param rules HplLogRule[]
---@param state HplLogState
---@param text string
---@param label string
---@return boolean matched
local function apply(rules, state, text, label)
  for _, rule in ipairs(rules) do
    if text:find(rule[1]) then
      rule[2](state, text, label)
      return true
    end
  end
  return false
end

---@param state HplLogState
---@param line string
local function read_line(state, line)
  local label, text = hpl_line.split_label(line)
  local done = apply(FRAME_RULES, state, text, label)
    or state.elsewhere
    or apply(HPL_RULES, state, text, label)
  if not done and state.in_echo then
    read_parameter(state, text)
  end
end

--- Never raises: text that is not a log gives no rows.
---@param text string
---@return HplLog
function hpl_log.parse(text)
  ---@type HplLog
  local log = {
    results = {},
    errors = {},
    parameters = {},
    recognized = false,
    hpcc = false,
    cut_short = false,
    skipped = 0,
    unreadable = {},
  }
  ---@type HplLogState
  local state = { log = log, line_number = 0, awaiting = {} }
  for line in text:gsub("^\u{FEFF}", ""):gmatch("([^\n]*)\n?") do
    state.line_number = state.line_number + 1
    if state.in_echo or line:find("%a") then
      read_line(state, line)
    end
  end
  log.cut_short = log.cut_short or state.in_hpl or state.in_hpcc or false
  for name, words in pairs(state.echo and state.echo.words or {}) do
    log.parameters[name] = table.concat(words, " ")
  end
  return log
end

--- Whether a row's rate is a result: it solved something, and passed the standard test.
---@param row HplRow
---@return boolean
function hpl_log.is_verified(row)
  return row.passed == true and row.residual < hpl_log.THRESHOLD and row.n > 0
end

return hpl_log
