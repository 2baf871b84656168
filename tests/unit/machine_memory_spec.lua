local cli = require("tests.support.cli")
local common = require("search.benchmarks.common")
local detect = require("search.machine.detect")
local files = require("support.files")
local layouts = require("search.machine.layouts")
local limits = require("search.machine.limits")
local refusal = require("tests.support.refusal")
local room = require("search.machine.room")
local site_words = require("search.machine.site_words")
local tables = require("support.tables")

local MIB, GIB = 1 << 20, 1 << 30

describe("memory beside 128 GiB of DRAM", function()
  local XML = files.read("tests/cases/topologies/expander.xml")

  --- The GiB that size a problem and the preferred node, when the 512 GiB are described like this.
  local function seen(subtype, inside, after)
    local xml =
      cli.replaced(XML, ' subtype="NVM"', subtype and (' subtype="%s"'):format(subtype) or "")
    local last_child = '<page_type size="4096" count="134217728"/>'
    xml = cli.replaced(xml, last_child, last_child .. (inside or ""))
    xml = cli.replaced(xml, "</topology>", (after or "") .. "</topology>")
    local machine = detect({ topology = cli.tree({ ["node.xml"] = xml }) .. "/node.xml" })
    return { room.capacity(machine) // GIB, layouts.preferred(machine).ranks[1].numa }
  end

  local function latencies(dram, other)
    local value = '<memattr_value target_obj_type="NUMANode" target_obj_gp_index="%d" value="%d" '
      .. 'initiator_cpuset="0x0000000f"/>'
    local values = value:format(12, dram) .. value:format(13, other)
    return '<memattr name="Latency" flags="6">' .. values .. "</memattr>"
  end

  it("is left out where it is a GPU's, persistent or an expander's", function()
    for _, subtype in ipairs({ "GPUMemory", "NVM", "SPM", "CXL-DRAM", "CXL-NVM" }) do
      assert.same({ 128, { 0 } }, seen(subtype), subtype)
    end
    assert.same({ 128, { 0 } }, seen(nil, '<info name="DAXDevice" value="dax0.0"/>'))
    assert.same({ 128, { 0 } }, seen("DRAM", '<info name="CXLDevice" value="0000:0d:00.0"/>'))
    assert.same({ 128, { 0 } }, seen(nil, nil, latencies(100, 250)))
  end)

  it("counts where it is HBM or more DRAM", function()
    assert.equal(640, seen("HBM", '<info name="DAXType" value="SPM"/>')[1])
    assert.equal(640, seen("DRAM")[1])
    assert.equal(640, seen(nil, nil, latencies(100, 130))[1])
  end)

  it("is left out where it hangs on the whole machine, behind each package's own", function()
    local machine =
      detect({ synthetic = "[numa(memory=512GiB)] pack:2 [numa(memory=64GiB)] core:2 pu:1" })
    assert.same({ 128 * GIB, 640 * GIB }, { room.capacity(machine), machine.memory_bytes })
  end)

  it("is not taken by cores that have none of their own", function()
    local xml = cli.succeed({
      "lstopo-no-graphics",
      "-i",
      "pack:2 [numa(memory=128GiB)] core:2 pu:1",
      "--of",
      "xml",
    })
    xml = cli.replaced(xml, '"NUMANode" os_index="1"', '"NUMANode" os_index="1" subtype="NVM"')
    local machine = detect({ topology = cli.tree({ ["node.xml"] = xml }) .. "/node.xml" })
    assert.same({ 0 }, layouts.find(machine, "package").ranks[2].numa)
  end)
end)

describe("the memory of real machines", function()
  local folder = cli.shared("topologies")
  if not folder then
    return pending("../shared/data/topologies is absent")
  end

  it("is all main memory, but for the 63 GiB of the POWER9's GPUs", function()
    local others = {}
    for _, name in ipairs(files.list(folder)) do
      local machine = name:find("%.xml$") and detect({ topology = folder .. "/" .. name }) or {}
      others[name] = machine.main_memory_bytes and machine.memory_bytes - machine.main_memory_bytes
    end
    assert.same({ ["power9-cgroup.xml"] = 63 * GIB }, others)
  end)
end)

describe("what a process may use", function()
  it("leaves out what is free on a NUMA node that does not count", function()
    local root = cli.tree({
      ["proc/meminfo"] = "MemTotal: 9000 kB\nMemAvailable: 7000 kB\n",
      ["sys/devices/system/node/node0/meminfo"] = "Node 0 MemFree:    900 kB\n",
      ["sys/devices/system/node/node1/meminfo"] = "Node 1 MemTotal:   6500 kB\n"
        .. "Node 1 MemFree:    5000 kB\nNode 1 Active(file):  600 kB\n"
        .. "Node 1 Inactive(file): 400 kB\n",
    })
    assert.equal(1000 * 1024, limits.read(root, { 0 }).memory_available_bytes)
    assert.equal(7000 * 1024, limits.read(root, { 0, 1 }).memory_available_bytes)
  end)

  it("is the less of the soft limits on addresses and on data", function()
    local root = cli.tree({
      ["proc/self/limits"] = "Max data size    3000   unlimited  bytes\n"
        .. "Max address space   unlimited  unlimited  bytes\n",
    })
    assert.equal(3000, limits.read(root).process_memory_bytes)
  end)

  it("stays the same on an idle machine, and follows what is free on a busy one", function()
    local function available(free)
      return room.available({ cores = 4, memory_bytes = 64 * GIB, memory_available_bytes = free })
    end
    assert.same({ 64 * GIB, 64 * GIB }, { available(63 * GIB), available(58 * GIB) })
    assert.equal(available(10400 * MIB), available(10500 * MIB))
    assert.is_true(available(10400 * MIB) <= 10400 * MIB and available(10400 * MIB) > 9000 * MIB)
  end)

  it("is under ulimit for one process, and for each of several ranks", function()
    local machine = { cores = 8, memory_bytes = 64 * GIB, process_memory_bytes = 4 * GIB }
    local cpus = tables.range(0, 7)
    local alone = common.memory_bytes({ machine = machine, cpus = cpus })
    local together = common.memory_bytes({ machine = machine, cpus = cpus, ranks = cpus })
    assert.is_true(alone > 2 * GIB and alone < 4 * GIB)
    assert.is_true(together > 24 * GIB and together < 32 * GIB)
  end)
end)

describe("a typed topology with two threads a core", function()
  it("is refused unless it numbers them, and either advice works", function()
    for _, threads in ipairs({ "PU:2", "pu:2(indexes=2*3:1*2)" }) do
      local message = refusal(detect, { synthetic = "Package:2 [NUMANode] Core:2 " .. threads })
      local found = {}
      for advice in message:gmatch("with (PU:%S+)") do
        table.insert(found, detect({ synthetic = "Package:2 [NUMANode] Core:2 " .. advice }).cpus)
      end
      assert.same({ { 0, 1, 2, 3 }, { 0, 2, 4, 6 } }, found)
    end
  end)
end)

describe("a site's word", function()
  it("takes the second name of a variable where the first is not set", function()
    local word = "-L${NO_SUCH_NAME:-$PATH}/lib"
    assert.equal("-L" .. os.getenv("PATH") .. "/lib", site_words.expand(word))
    assert.equal(os.getenv("PATH"), site_words.expand("${PATH:-$NO_SUCH_NAME}"))
    assert.same({ nil, "NO_SUCH_NAME" }, { site_words.expand("${NO_SUCH_NAME:-$NOR_THIS}") })
  end)
end)
