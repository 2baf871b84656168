local host_ranges = require("support.host_ranges")
local hostlist = require("search.machine.cluster.hostlist")
local refused = require("tests.support.refusal")
local schedulers = require("search.machine.cluster.schedulers")
local tables = require("support.tables")

local function refusal(text)
  return refused(hostlist.parse, text, "hosts")
end

describe("a list of hosts", function()
  it("reads the same in every launcher's form", function()
    for _, text in ipairs({
      "n01\nn02\nn03",
      "n01 slots=4 max_slots=8\nn02\tslots = 4\nn03 max-slots=2\n",
      "n01:4\nn02:4:ifhn=10.0.0.2 binding=core\nn03 : 4\n",
      "\239\187\191# rack 1\r\n\r\n  n01  # fast\r\n\tn02\r\nn03\r\n",
      "n01\rn02\rn03\r",
      "n01\nn01\nN01\nn02\nn02\nn03\nn01\n",
      "n[01-03]\n",
      "n[01,02-03]:4\n",
      "n01:2,n[02-03]",
      "n01*4 n02 n03",
      "n01 4\nn02 4\nn03 4\n",
    }) do
      assert.same({ "n01", "n02", "n03" }, hostlist.parse(text, "hosts"), text)
    end
  end)

  it("has ranges as Slurm has", function()
    assert.same(
      { "r1n9.ib", "r1n10.ib", "r2n9.ib", "r2n10.ib", "10.0.0.1", "me@login-2" },
      hostlist.parse("r[1-2]n[9-10].ib,10.0.0.1,me@login-2", "hosts")
    )
  end)

  it("refuses names that a launcher or a shell would take for something else", function()
    assert.equal(
      'hosts line 2: the host name "-oProxyCommand" starts with a dash',
      refusal("n1\n-oProxyCommand")
    )
    for _, name in ipairs({ "-o=x", "$(id)", "a;b", "../n1", "n[1", "+n1", "n'1" }) do
      assert.matches("^hosts line 1: ", refusal(name))
    end
  end)

  it("names the cause where it cannot be read", function()
    assert.equal("hosts names no host", refusal("# none\n\n"))
    assert.matches("UTF-16", refusal("\255\254n\0001\0"), 1, true)
    assert.matches('"4-1" is not a range', refusal("n[4-1]"), 1, true)
    assert.matches("is not a host name", refusal(("n[1]"):rep(200000)))
    assert.matches("more than 100000 hosts", refusal("n[0-999999999999]"))
  end)

  it("survives being shortened", function()
    assert.same(
      { "n[08-10]", "n12", "x" },
      host_ranges.compress({ "n08", "n09", "n10", "n12", "x" })
    )
    math.randomseed(6)
    for _ = 1, 200 do
      local format, number = ({ "n%d", "r2n%03d-ib", "%02d" })[math.random(3)], math.random(0, 99)
      local names = tables.map(tables.range(1, 30), function()
        number = number + math.random(0, 4) // 2
        return format:format(number)
      end)
      assert.same(names, host_ranges.expand(table.concat(host_ranges.compress(names), ",")))
    end
  end)
end)

describe("a Slurm job's remaining time", function()
  it("is read in each of squeue's forms", function()
    assert.equal(59, schedulers.slurm_seconds("0:59"))
    assert.equal(754, schedulers.slurm_seconds("12:34"))
    assert.equal(43384, schedulers.slurm_seconds("12:03:04"))
    assert.equal(180184, schedulers.slurm_seconds("2-02:03:04\n"))
    assert.is_nil(schedulers.slurm_seconds("UNLIMITED"))
  end)
end)
