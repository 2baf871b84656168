-- Logs are decorated at random, from a fixed seed, and must read as they did before.
local cli = require("tests.support.cli")
local files = require("support.files")
local hpl_log = require("search.benchmarks.hpl.log")
local samples = require("tests.support.hpl_samples")
local tables = require("support.tables")

local MIDNIGHT = 1798761600 -- A new year begins while each log is written.

local function dated(format)
  return function(_, tick)
    return os.date("!" .. format, MIDNIGHT - 5 + tick // 7)
  end
end

local function tagged(format)
  return function(task)
    return format:format(task)
  end
end

local CLOCKS = {
  dated("%Y-%m-%dT%H:%M:%S.123Z "),
  dated("[%H:%M:%S] "),
  dated("%m/%d/%Y %I:%M:%S %p | "),
  function(_, tick)
    return ("[%9.5f] "):format(98 + tick / 9)
  end,
  function(_, tick)
    return MIDNIGHT + tick // 3 .. " "
  end,
  function(_, tick)
    return ("%6d\t"):format(tick)
  end,
  dated("%b %e %H:%M:%S "),
}

local TAGS = {
  tagged("%d: "),
  tagged("[%d] "),
  tagged("[1,%d]<stdout>:"),
  tagged("[prterun-login-77@1,%d]<stdout>: "),
  tagged("node%02d: "),
  tagged("GPU%d : "),
  tagged("10.0.0.%d | "),
  tagged("logs/run-%d.out:"),
  tagged("WR%d-a xhpl[311]: "),
  function(task)
    return ({ "alpha", "beta", "gamma" })[task % 3 + 1] .. "> "
  end,
}

local COLOURS = { "%s", "\27[1;32m%s\27[0m", "\27[2K\27(B%s\27[m", "\27]0;job\7%s", "%s\r" }

local NOTICES = {
  "[node02:311] a notice without its newline",
  "[node03:312] a notice without its newline",
  "UCX WARN failed to register: ",
  "Prog= 1.73%\r",
  "done",
  "...",
}

local function pick(list)
  return list[math.random(#list)]
end

--- Returns a function from a task's line to the line as it is logged.
local function decorator(is_tagged)
  local parts = { is_tagged and pick(TAGS) or nil }
  if math.random(2) == 1 then
    table.insert(parts, math.random(#parts + 1), pick(CLOCKS))
  end
  local colour, notices, tick = pick(COLOURS), pick({ 0, 0.03, 0.2 }), 0
  return function(task, line)
    tick = tick + 1
    local pieces = tables.map(parts, function(part)
      return part(task, tick)
    end)
    if math.random() < notices then
      table.insert(pieces, pick({ 1, #pieces + 1 }), pick(NOTICES))
    end
    return colour:format(table.concat(pieces) .. line)
  end
end

local function lines_of(text)
  local lines = {}
  for line in text:gmatch("([^\n]*)\n") do
    lines[#lines + 1] = not line:find("Column=") and line or nil
  end
  return lines
end

--- The tasks' lines take turns, some at a time.
local function interleaved(texts, decorate)
  local lines, waiting = {}, {}
  for index, text in ipairs(texts) do
    waiting[index] = { task = ({ 0, 10, 2 })[index], lines = lines_of(text) }
  end
  while waiting[1] do
    local index = math.random(#waiting)
    local turn = waiting[index]
    for _ = 1, math.min(math.random(8), #turn.lines) do
      lines[#lines + 1] = decorate(turn.task, table.remove(turn.lines, 1))
    end
    if not turn.lines[1] then
      table.remove(waiting, index)
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

local function described(row)
  local verdict = ("%s %s %s"):format(row.passed, row.residual, row.mixed_precision)
  return ("%s %s %s: %s"):format(row.variant, row.n, row.gflops, verdict)
end

--- What must not change, in an order that does not depend on the tasks' turns.
local function facts(logs)
  local found = { rows = {}, errors = {} }
  for _, log in ipairs(logs) do
    found.rows =
      tables.join(found.rows, tables.map(tables.join(log.results, log.scores), described))
    found.errors = tables.distinct(tables.join(found.errors, log.errors))
    found.is_damaged = found.is_damaged or log.unreadable[1] ~= nil or log.rowless[1] ~= nil
  end
  table.sort(found.rows)
  table.sort(found.errors)
  return found
end

--- A task of a few lines, most of them after other text, cannot always be told apart. Its rows may
--- then be lost with a warning, and an error may lose its message, but no result may be made up.
local function is_read_exactly(clean, log, decorated)
  local expected, found = facts(clean), facts({ log })
  if not found.is_damaged then
    assert.same(expected.rows, found.rows, decorated)
  end
  for _, row in ipairs(tables.filter(log.results, hpl_log.is_verified)) do
    assert.truthy(tables.index(expected.rows, described(row)), decorated)
  end
  for _, message in ipairs(expected.errors) do
    assert.matches(message:match("^[^:]*"), table.concat(found.errors), 1, true, decorated)
  end
  return found.is_damaged == expected.is_damaged
    and table.concat(found.rows) == table.concat(expected.rows)
    and table.concat(found.errors) == table.concat(expected.errors)
end

-- About one log in 1500 is not read exactly, so chance does not reach this under any seed.
local MOST_INEXACT = 3

local function check(texts)
  local names, clean = tables.keys(texts), {}
  for name, text in pairs(texts) do
    clean[name] = hpl_log.parse(text)
  end

  it("read the same under any tags, clocks, colours and other ranks' text", function()
    math.randomseed(14)
    local inexact = {}
    for _, name in ipairs(names) do
      for _ = 1, 12 do
        local decorated = interleaved({ texts[name] }, decorator(math.random(3) > 1))
        local log, plain = hpl_log.parse(decorated), clean[name]
        if is_read_exactly({ plain }, log, decorated) then
          assert.same(
            { plain.cut_short, plain.miscount },
            { log.cut_short, log.miscount },
            decorated
          )
        else
          table.insert(inexact, decorated)
        end
      end
    end
    assert.is_true(#inexact <= MOST_INEXACT, inexact[1])
  end)

  it("keep their own verdicts when tasks write in turn", function()
    math.randomseed(41)
    local inexact = {}
    for _ = 1, 40 do
      local a, b, c = pick(names), pick(names), pick(names)
      local decorated = interleaved({ texts[a], texts[b], texts[c] }, decorator(true))
      local log = hpl_log.parse(decorated)
      if not is_read_exactly({ clean[a], clean[b], clean[c] }, log, decorated) then
        table.insert(inexact, decorated)
      end
    end
    assert.is_true(#inexact <= MOST_INEXACT, inexact[1])
  end)
end

local function read_all(folder, names)
  local texts = {}
  for _, name in ipairs(names) do
    texts[name] = name:find("%.out$") and assert(files.read(folder .. "/" .. name)) or nil
  end
  return texts
end

describe("small logs", function()
  local names = { "lower-case-end.out", "long-variant.out", "tagged-row.out" }
  local more = { "mixed.out", "mixed-plain-banner.out", "nvidia-out-of-memory.out" }
  local texts = read_all("tests/cases/logs", tables.join(names, more))
  texts.failed = samples.log({ samples.test(1, 9, "FAILED"), samples.test(2, 8, "PASSED") })
  check(texts)
end)

describe("real logs", function()
  local data = cli.shared("hpl/out")
  if data then
    check(read_all(data, files.list(data)))
  else
    pending("needs ../shared/data/hpl")
  end
end)
