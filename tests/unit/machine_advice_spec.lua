local cli = require("tests.support.cli")
local detect = require("search.machine.detect")
local files = require("support.files")
local system = require("search.machine.system")
local tables = require("support.tables")

local CPUS = "sys/devices/system/cpu/"
local HUGE_PAGES = "sys/kernel/mm/transparent_hugepage/enabled"
local HEALTHY = {
  [CPUS .. "cpu0/cpufreq/scaling_governor"] = "performance\n",
  [CPUS .. "cpu1/cpufreq/scaling_governor"] = "performance\n",
  [CPUS .. "cpu2/cpufreq/scaling_governor"] = "powersave\n", -- not one of the job's
  [CPUS .. "cpufreq/boost"] = "1\n",
  [CPUS .. "smt/control"] = "off\n",
  [HUGE_PAGES] = "always [madvise] never\n",
  ["proc/loadavg"] = "7.90 3.00 1.00 1/300 4321\n", -- a build has just ended
  ["proc/cpuinfo"] = "processor\t: 0\nmicrocode\t: 0xa0011d1\n",
  ["proc/sys/kernel/osrelease"] = "6.1.0\n",
  ["etc/os-release"] = 'PRETTY_NAME="Some Linux 9"\nNAME=Some\n',
}

local function system_with(changes)
  return system.read(cli.tree(tables.merge(HEALTHY, changes)), { 0, 1 })
end

local function advised(changes)
  return table.concat(tables.field(system.advice({ system = system_with(changes) }), "name"), " ")
end

describe("the system's settings", function()
  it("are read from Linux's files", function()
    assert.same({
      kernel = "6.1.0",
      distribution = "Some Linux 9",
      microcode = "0xa0011d1",
      governor = "performance",
      boost = "on",
      smt = "off",
      huge_pages = "madvise",
      other_load = 0,
    }, system_with({}))
  end)
end)

describe("advice", function()
  it("is not given for a healthy machine", function()
    assert.equal("", advised({}))
    assert.equal("", advised({ ["proc/loadavg"] = "0.02 0.01 0.00 3/300 4321\n" }))
  end)

  it("names each setting that costs speed", function()
    assert.equal("governor", advised({ [CPUS .. "cpu1/cpufreq/scaling_governor"] = "powersave\n" }))
    assert.equal("boost", advised({ [CPUS .. "cpufreq/boost"] = "0\n" }))
    assert.equal("huge_pages", advised({ [HUGE_PAGES] = "always madvise [never]\n" }))
    assert.equal("load", advised({ ["proc/loadavg"] = "2.10 1.00 0.50 3/300 4321\n" }))
  end)

  it("names uneven memory, but not what firmware takes", function()
    local folder = cli.shared("topologies")
    if not folder then
      return pending("../shared/data/topologies is absent")
    end
    local uneven = tables.filter(files.list(folder), function(name)
      return name:find("%.xml$") and detect({ topology = folder .. "/" .. name }).advice[1]
    end)
    assert.same({ "opteron-4s-sparse-numa.xml", "xeon-2x2680v3-memoryless.xml" }, uneven)
  end)
end)
