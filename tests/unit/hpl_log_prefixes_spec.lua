-- Logs are decorated at random, from a fixed seed, and must read as they did before.
local cli = require("tests.support.cli")
local files = require("support.files")
local hpl_log = require("results.hpl_log")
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

--- What must not change, in an order that does not depend on the tasks' turns.
local function facts(...)
  local found = {}
  for _, log in ipairs({ ... }) do
    for _, row in ipairs(tables.join(log.results, log.scores)) do
      local verdict = ("%s %s %s"):format(row.passed, row.residual, row.mixed_precision)
      found[("%s %s %s: %s"):format(row.variant, row.n, row.gflops, verdict)] = true
    end
    found.rows = (found.rows or 0) + #log.results
    found.is_damaged = found.is_damaged or log.unreadable[1] ~= nil or log.rowless[1] ~= nil
    for _, message in ipairs(log.errors) do
      found[message] = true
    end
  end
  return found
end

local function check(texts)
  it("read the same under any tags, clocks, colours and other ranks' text", function()
    math.randomseed(14)
    for _, name in ipairs(tables.keys(texts)) do
      local text = texts[name]
      local clean = hpl_log.parse(text)
      for _ = 1, 12 do
        local decorated = interleaved({ text }, decorator(math.random(3) > 1))
        local log = hpl_log.parse(decorated)
        assert.same(facts(clean), facts(log), name .. "\n" .. decorated)
        assert.same({ clean.cut_short, clean.miscount }, { log.cut_short, log.miscount }, decorated)
      end
    end
  end)

  it("keep their own verdicts when tasks write in turn", function()
    math.randomseed(41)
    local names = tables.keys(texts)
    for _ = 1, 40 do
      local chosen = { texts[pick(names)], texts[pick(names)], texts[pick(names)] }
      local decorated = interleaved(chosen, decorator(true))
      local expected = facts(table.unpack(tables.map(chosen, hpl_log.parse)))
      assert.same(expected, facts(hpl_log.parse(decorated)), decorated)
    end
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
