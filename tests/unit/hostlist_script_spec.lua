-- The command and run-hpl.sh read the same files. The script's launcher only prints its hosts.
local cli = require("tests.support.cli")
local files = require("support.files")
local hostlist = require("search.machine.cluster.hostlist")
local hpl_script = require("search.benchmarks.hpl.launch.script")
local json = require("support.json")
local launchers = require("generator.launchers")
local tables = require("support.tables")
local template = require("generator.template")

local PRINTER = cli.script("sed 's/ slots=1$//' /dev/fd/3 | paste -s -d ' ' -")

local function by_command(path)
  local ok, result = pcall(hostlist.read, path)
  return ok and table.concat(result, " ") or tostring(result):gsub("^the list of hosts: ", "")
end

--- What the whole script hands its launcher, or its refusal.
local function by_script(path, how, env)
  local launcher = tables.merge(launchers.described(how.kind or "mpirun"), { argv = { PRINTER } })
  local usual = { launcher = launcher, ranks = { { cpus = { 0 } } }, binary = "/bin/true" }
  local folder = cli.tree({ ["HPL.dat"] = "", run = hpl_script.render(tables.merge(usual, how)) })
  local options = { env = tables.merge({ HPL_HOSTFILE = path }, env or {}) }
  local outcome = cli.exec({ "sh", folder .. "/run" }, options)
  assert.equal(outcome.stdout == "" and 2 or 0, outcome.code, outcome.stderr)
  return (outcome.stdout .. outcome.stderr):gsub("^run%-hpl.sh: ", ""):match("[^\n]*")
end

local function saved(text)
  return cli.tree({ hosts = text }) .. "/hosts"
end

--- The script's reader alone, on many files in one shell.
local function assert_agreement(texts, expected)
  local folder = cli.scratch()
  local paths = {}
  for index, text in ipairs(texts) do
    paths[index] = folder .. "/" .. index
    files.append(paths[index], text)
  end
  local script = 'fail() { echo "run-hpl.sh: $2" >&2 && exit "$1"; }\n'
    .. template.render("hpl/hostlist.sh.in", {})
    .. 'for path; do read_hosts "$path" 2>&1; echo "/$?"; done'
  local printed = cli.succeed(tables.join({ "sh", "-c", script, "sh" }, paths))
  local index, accepted = 0, 0
  for lines, code in printed:gmatch("(.-)\n/(%d)\n") do
    index, accepted = index + 1, accepted + (code == "0" and 1 or 0)
    local shown, read = ("%q"):format(texts[index]:sub(1, 300)), by_command(paths[index])
    assert.equal(read, (lines:gsub("^run%-hpl.sh: ", ""):gsub("\n", " ")), shown)
    assert.equal(read:find(folder, 1, true) and "2" or "0", code, shown)
    assert.equal(expected and expected[index] or read, read, shown)
  end
  assert.equal(#texts, index)
  return accepted
end

local function pick(list)
  return list[math.random(#list)]
end

describe("a file of hosts, for the command and for run-hpl.sh", function()
  for name, expected in pairs({
    ["zero-slots"] = { "node01", "node02" },
    ["grid-engine"] = { "node01", "node02" },
    ipv6 = { "fd00::11", "fd00::12" },
    ["two-ranges"] = { "node01", "node02", "gpu1", "gpu2" },
    racks = { "r1n1", "r1n2", "r2n1", "r2n2" },
  }) do
    it("gives the hosts of " .. name, function()
      local path = "tests/cases/hosts/" .. name
      assert.same(expected, hostlist.read(path))
      assert.equal(table.concat(expected, " "), by_script(path, { nodes = #expected }))
      assert.matches("and found " .. #expected, by_script(path, { nodes = 9 }))
    end)
  end

  it("is refused by its line where other text stands beside the hosts", function()
    local path = "tests/cases/hosts/etc-hosts"
    assert.matches('etc%-hosts line 1: "192.0.2.11" beside "node01"', by_command(path))
    assert.equal(by_command(path), by_script(path, { nodes = 2 }))
    local texts =
      { "n1 192.0.2.1", "Compute nodes\nn1", "n1 idle", "  4 n1", "::1 localhost", "n1 4 all.q" }
    assert.equal(0, assert_agreement(texts))
  end)

  it("leaves out a host with no slots, in every form", function()
    local texts = tables.map({
      "head:0",
      "head*0",
      "head 0",
      "head,0",
      "head : 0",
      "head Slots = 00",
      "head max_slots=4 slots=0",
      "head np=0",
      "head:0:ifhn=x",
      "a,b[1-2] slots=0",
      "head slots=4\nHEAD slots=0",
      "head 0 all.q@head <NULL>",
      "[2001:db8::1]:0",
    }, function(line)
      return line .. "\nn1 max_slots=0 binding=user:1,0\n"
    end)
    assert_agreement(
      texts,
      tables.map(texts, function()
        return "n1"
      end)
    )
    assert.matches("names no host that has slots", by_command(saved("head:0")))
  end)

  it("counts a host once, with or without its domain or a user", function()
    local cases = {
      ["n1.example n1\nn2.example n2"] = "n1.example n2.example",
      ["n1\nN1.example\nme@n1\nn10"] = "n1 n10",
      ["head slots=0\nhead.example\nn1"] = "n1",
      ["head\nhead.example:0\nn1"] = "n1",
      ["n1.rack1\nn1.rack2\n192.0.2.1\n192.0.2.2"] = "n1.rack1 n1.rack2 192.0.2.1 192.0.2.2",
    }
    for text, expected in pairs(cases) do
      assert_agreement({ text }, { expected })
    end
  end)

  it("is refused where it starts with the title that Slurm or a spreadsheet wrote", function()
    assert.equal(
      0,
      assert_agreement({ "NODELIST\nn[1-2]", "HOSTNAMES\nn1", "Hostname,slots\nn1,4" })
    )
    assert.matches('line 1: "NODELIST" is the title', by_command(saved("NODELIST\nn1")))
  end)

  it("gives the same hosts however it was saved", function()
    math.randomseed(14)
    local texts, expected = {}, {}
    for index = 1, 100 do
      local lines, names, gap = {}, {}, pick({ " ", "\t", " \t " })
      for number = 1, math.random(5) do
        local name = pick({ "node%d", "R2-n0%d.ib", "192.0.2.%d", "2001:db8::%d" }):format(number)
        local counts =
          { "", " slots=4", " SLOTS = 4", " 4", ",4", " 4 all.q@x 0,0:0,1", ",,", " # a b" }
        local count = pick(tables.join(counts, name:find(":") and {} or { ":4", "*4" }))
        names[number] = name
        table.insert(lines, pick({ "", gap }) .. name .. count:gsub(" ", gap) .. pick({ "", gap }))
        table.insert(lines, pick({ "", gap, ",,", "# Rack 1: [é]", name:upper() }))
      end
      local ending = pick({ "\n", "\r\n", "\r" })
      texts[index] = pick({ "", "\239\187\191" })
        .. table.concat(lines, ending)
        .. pick({ "", ending })
      expected[index] = table.concat(names, " ")
    end
    assert_agreement(texts, expected)
  end)

  it("gives both the same hosts or the same refusal, whatever it holds", function()
    math.randomseed(14)
    local usual =
      { "n1", "N1", "gpu", "a", "[1-2]", "[08-10,3]", " ", " ", ",", "\n", "\n", "\r\n" }
    local odd = { "\r", "\t", "\f", "\0", "\1", "\239\187\191", "\194\160", " 0", " 4 ", " slots=" }
    for piece in
      ([=[: :: :0 :4 *0 * 0 7 1e1 = x=y np= # @ q@n1 - . _ [ ] [] [3-1] [1,] [::1] fd00::1
      192.0.2.1 1:2:3:4:5:6:7:8
      [4294967296] %s \ " ' $(x) / ; &]=]):gmatch("%S+")
    do
      table.insert(odd, piece)
    end
    local texts = tables.map(tables.range(1, 400), function()
      return table.concat(tables.map(tables.range(1, math.random(9)), function()
        return pick(pick({ usual, usual, odd }))
      end))
    end)
    local accepted = assert_agreement(texts)
    assert.is_true(accepted > 80 and #texts - accepted > 80, accepted)
  end)

  it("has the same limits in both", function()
    local texts = { "n[0-999999999999]", ("n[1]"):rep(200000), ("n"):rep(254), ("n1,"):rep(400000) }
    assert.equal(
      1,
      assert_agreement(
        tables.join(texts, { "n[1-100000]", ("n"):rep(33 << 20), "n[1-99999]" .. ("x"):rep(1e6) })
      )
    )
  end)

  it("narrows an allocation alike", function()
    local env = { PBS_NODEFILE = saved("n1.ib\nn1.ib\nn2.ib\nn3.ib\n") }
    local cases = { ["N3\nn1.example"] = "^n3.ib n1.ib$", ["n1\nn4"] = "names n4, " }
    for text, expected in pairs(cases) do
      local path = saved(text)
      local argv =
        { "lua5.4", "tests/support/in_allocation.lua", "return ...", "--hostfile=" .. path }
      local found = json.decode(cli.succeed(argv, { env = env }))
      assert.matches(expected, found.failure or table.concat(found.hosts, " "))
      assert.equal(found.failure or "n3.ib n1.ib", by_script(path, { nodes = 2 }, env))
    end
  end)

  it("cannot bring an excluded host back under another spelling", function()
    local how = { nodes = 2, exclude = { "n1", "n2.ib" } }
    assert.equal("n3 n2.other", by_script(saved("n1.ib\nn3\nn2.other"), how))
    assert.equal("n3 n4", by_script(saved("N1\nn2\nn3\nn4"), how))
  end)

  it("never has a launcher cut an IPv6 address short", function()
    local job = { hosts = { "2001:db8::1", "2001:db8::2" }, per_node = 1 }
    local launcher = tables.merge(launchers.described("mpirun"), { argv = { PRINTER } })
    assert.equal("2001:db8::1 2001:db8::2\n", cli.succeed(launchers.ranks(launcher, job, {}).argv))
    local _, refusal = pcall(launchers.ranks, launchers.described("mpich"), job, {})
    local path = saved(table.concat(job.hosts, "\n"))
    assert.matches("IPv6", tostring(refusal))
    assert.equal(tostring(refusal), by_script(path, { nodes = 2, kind = "mpich" }))
  end)
end)
