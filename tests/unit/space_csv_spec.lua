local Random = require("support.random")
local cli = require("tests.support.cli")
local csv = require("support.csv")
local files = require("support.files")
local refusal = require("tests.support.refusal")
local space_csv = require("results.space_csv")

local path = cli.scratch() .. "/space.csv"

local function read(text)
  files.write(path, text)
  return space_csv.read(path)
end

describe("a measured space", function()
  local CLEAN = "x,kind,time\n1,a,2.5\n2,b c,\n0.5,,40\n"
  local EXPECTED = {
    names = { "x", "kind" },
    configs = { { x = 1, kind = "a" }, { x = 2, kind = "b c" }, { x = 0.5 } },
    times = { [1] = 2.5, [3] = 40 },
  }

  for name, text in pairs({
    ["nothing odd"] = CLEAN,
    ["CRLF and a byte-order mark"] = "\u{FEFF}" .. CLEAN:gsub("\n", "\r\n"),
    ["CR alone, and no last newline"] = CLEAN:gsub("\n", "\r"):sub(1, -2),
    ["quotes"] = '"x","kind","time"\n"1","a","2.5"\n"2","b c",""\n"0.5","","40"\n',
    ["empty rows"] = "\n\n" .. CLEAN:gsub("\n", "\n\n,,\n  \n"),
    ["spaces"] = CLEAN:gsub(",", " , "):gsub("\n", " \n"),
    ["capitals"] = CLEAN:gsub("time", "Time"),
    ["titles"] = 'The "best", by far\n\nsep=,\n' .. CLEAN,
    ["semicolons"] = CLEAN:gsub(",", ";"),
    ["semicolons and decimal commas"] = CLEAN:gsub(",", ";"):gsub("%.", ","),
    ["tabs and decimal commas"] = CLEAN:gsub(",", "\t"):gsub("%.", ","),
    ["a separator after each row"] = CLEAN:gsub("\n", ",\n"),
    ["time first"] = "time,x,kind\n2.5,1,a\n,2,b c\n4e1,.5,\n",
  }) do
    it("is the same with " .. name, function()
      assert.same(EXPECTED, read(text))
    end)
  end

  for cause, text in pairs({
    ["is empty"] = " \n",
    ['no header .* "time"; it starts with "x,ms"'] = "x,ms\n1,2\n",
    ["has no parameter"] = "time,\n1,\n",
    ["a header, but no rows"] = "x,time\n,\n",
    ['line 4: the time "fast" is not a number'] = "x,time\n1,2\n\n2,fast\n",
    ['the time "0"'] = "x,time\n1,0\n",
    ['the time "%-1"'] = "x,time\n1,-1\n",
    ['the time "NaN"'] = "x,time\n1,NaN\n",
    ['the time "1e999"'] = "x,time\n1,1e999\n",
    ['the time "0x10"'] = "x,time\n1,0x10\n",
    ["line 2: this row has 2 fields, and the header has 3"] = "x,y,time\n1,2\n",
    ["3 fields.*decimal comma"] = "x,time\n1,2,5\n",
    ['line 2: the comma in "1,234" may mark'] = "x;time\n1;1,234\n2;999\n",
    ['line 3: the comma in "2,5" may mark'] = "x;time\n1;1.234\n2;2,5\n",
    ['two columns named "x"'] = "x,x,time\n1,2,3\n",
    ['two columns named "time"'] = "x,TIME,time\n1,2,3\n",
    ["column 1 .* has no name"] = ",x,time\n0,1,2\n",
    ["line 5: this configuration is also on line 2"] = 'x,time\n1,2\n"a\nb",3\n1.0,4\n',
    ["line 2: a quote is never closed"] = 'x,time\n"1,2\n',
    ["text follows a closing quote"] = 'x,time\n"1"2,3\n',
    ["is in UTF%-16"] = "\xFF\xFEx\0",
    ["is binary"] = "PK\3\4\0\0",
    ["more than 100 columns"] = ("x,"):rep(101) .. "time\n",
    ["larger than 32 MiB"] = ("x"):rep(33 << 20),
  }) do
    it("is refused with the cause: " .. cause, function()
      assert.matches(cause, refusal(read, text))
    end)
  end

  it("is not a folder", function()
    assert.matches("is a folder", refusal(space_csv.read, "."))
  end)

  it("gets back any text that was written as a field", function()
    local random, pieces = Random.new(1), { "=", "-", "@", "'", '"', ",", ";", "\n", "\t", " " }
    table.move({ "1", "0", ".", "e", "é", "+" }, 1, 6, #pieces + 1, pieces)
    local texts, lines = {}, { "id,text,time" }
    for row = 1, 2000 do
      texts[row] = ""
      for _ = 1, random:integer(4) do
        texts[row] = texts[row] .. random:pick(pieces)
      end
      local field = csv.field(texts[row])
      assert.is_nil(field:find('^"?%s*[=+@-]'))
      lines[row + 1] = ("%d,%s,1"):format(row, field)
    end
    local configs = read(table.concat(lines, "\n")).configs
    for row, text in ipairs(texts) do
      assert.equal(text, configs[row].text)
    end
  end)
end)
