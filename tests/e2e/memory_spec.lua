-- The machine's memory is made small with ulimit, or by covering Linux's files in a namespace.
local cli = require("tests.support.cli")
local files = require("support.files")
local hpl_dat = require("search.benchmarks.hpl.dat")
local hpl_memory = require("search.benchmarks.hpl.memory")
local plans = require("tests.support.plans")
local room = require("search.machine.room")
local tables = require("support.tables")

local MIB = 1 << 20

local function ulimit(option, bytes)
  return { "sh", "-c", ('ulimit %s %d && exec "$@"'):format(option, bytes // 1024), "sh" }
end

local function covering(path, with)
  return {
    "unshare",
    "-rm",
    "sh",
    "-c",
    'mount --bind "$1" "$2" && shift 2 && exec "$@"',
    "sh",
    with,
    path,
  }
end

local function available(bytes)
  local meminfo = files.read("/proc/meminfo"):gsub("(MemAvailable:%s*)%d+", "%1" .. bytes // 1024)
  return covering("/proc/meminfo", cli.tree({ meminfo = meminfo }) .. "/meminfo")
end

--- Of either version, at the top of the hierarchy, with 100 MiB more that is in use.
local function control_group(bytes)
  local limit, used = bytes + 100 * MIB, 150 * MIB
  return covering(
    "/sys/fs/cgroup",
    cli.tree({
      ["memory.max"] = limit,
      ["memory.current"] = used,
      ["memory.stat"] = ("inactive_file %d\n"):format(50 * MIB),
      ["memory/memory.limit_in_bytes"] = limit,
      ["memory/memory.usage_in_bytes"] = used,
      ["memory/memory.stat"] = ("total_inactive_file %d\n"):format(50 * MIB),
    })
  )
end

--- Each leaves about 400 MiB for data.
local LIMITS =
  { ["ulimit -v"] = ulimit("-v", 1000 * MIB), ["ulimit -d"] = ulimit("-d", 1000 * MIB) }
if cli.exec(tables.join(available(MIB), { "true" })).code == 0 then
  LIMITS.MemAvailable = available(400 * MIB)
  LIMITS["a control group"] = control_group(400 * MIB)
else
  pending("this machine lets us make no mount namespace, so only ulimit is tried")
end

local STARTED = cli.script("echo started")

--- What the script in that folder does with a binary that only says that it has started.
local function start(folder, prefix)
  return cli.exec({ folder .. "/run-hpl.sh" }, { prefix = prefix, env = { XHPL = STARTED } })
end

--- The same for the first rank alone, as a launcher starts it on a node.
local function start_rank(folder, prefix)
  local env = { OMPI_COMM_WORLD_RANK = "0", OMPI_COMM_WORLD_LOCAL_RANK = "0" }
  local argv = { "sh", folder .. "/run-hpl.sh", "--rank", "0", STARTED }
  return cli.exec(argv, { prefix = prefix, env = env })
end

local function write_dat(folder, options)
  local dat = hpl_dat.render(tables.merge({ nb = 192, p = 1, q = 1 }, options), "Edited")
  files.write(folder .. "/HPL.dat", (dat:gsub("\n", "\r\n")))
end

for _, name in ipairs(tables.keys(LIMITS)) do
  local prefix = LIMITS[name]
  describe("under " .. name, function()
    it("emit and plan size N to fit, and the plan's script starts", function()
      local emitted, outcome = cli.json({ "emit", "hpl", "--layout", "node" }, { prefix = prefix })
      assert.matches("limits HPL's N", outcome.stderr)
      local row, folder = plans.make({ "--layout", "node" }, { prefix = prefix })
      for _, n in ipairs({ tonumber(emitted.source:match("(%d+)%s+Ns")), row.config.n }) do
        assert.is_true(8 * n * n > 50 * MIB and 8 * n * n < 400 * MIB, n)
      end
      assert.equal("started\n", start(folder, prefix).stdout)
    end)

    it("the script refuses an edited HPL.dat, and names the largest N that fits", function()
      local _, folder = plans.make({ "--layout", "node" })
      write_dat(folder, { n = { 1000, 30000, 2000 }, nb = { 64, 192 } })
      local refused = start(folder, prefix)
      assert.same({ 2, "" }, { refused.code, refused.stdout })
      local said = "^run%-hpl.sh: HPL.dat line 6: N = 30000 needs 6.7%d GiB [^\n]* fits is (%d+)\n$"
      assert.matches(said, refused.stderr)

      local n = tonumber(start_rank(folder, prefix).stderr:match(said))
      local test = { n = n, nb = 192, p = 1, q = 1, depth = 1 }
      assert.is_true(hpl_memory.builtin(test) > 100 * MIB and hpl_memory.builtin(test) < 400 * MIB)
      for _, tried in ipairs({ n, n + 1 }) do
        write_dat(folder, { n = tried })
        assert.equal(tried == n and "started\n" or "", start_rank(folder, prefix).stdout)
      end
    end)
  end)
end

describe("the script's check of memory", function()
  local ONE_CORE = 'topology = "Core:1 PU:1", memory = "64G", binding = "site"'
  local prefix = LIMITS.MemAvailable or LIMITS["ulimit -v"]

  it("counts only a node's own part of the matrix", function()
    local _, folder = plans.make({ "--site", plans.site(ONE_CORE), "--nodes", "16" })
    write_dat(folder, { n = 20000, p = 4, q = 4 })
    assert.equal("started\n", start_rank(folder, prefix).stdout)
    write_dat(folder, { n = 40000, p = 4, q = 4 })
    assert.matches("N = 40000 needs 8%d%d MiB", start_rank(folder, prefix).stderr)
  end)

  it("finds the largest N that the tuner's own model does", function()
    local _, folder = plans.make({ "--site", plans.site(ONE_CORE), "--nodes", "16" })
    local bytes = room.of_a_process({ process_memory_bytes = 1000 * MIB }, 1)
    local function of_the_fullest(test)
      local all = math.max(hpl_memory.netlib(test), hpl_memory.builtin(test))
      return (all + hpl_memory.unevenness(test)) / (test.p * test.q)
    end
    for _, test in ipairs({
      { nb = 192, p = 1, q = 1, depth = 1 },
      { nb = 64, p = 1, q = 4, depth = 2 },
      { nb = 256, p = 4, q = 1, depth = 0 },
      { nb = 384, p = 4, q = 4, depth = 1 },
    }) do
      write_dat(folder, tables.merge(test, { n = 50000 }))
      local n = tonumber(start_rank(folder, LIMITS["ulimit -v"]).stderr:match("fits is (%d+)"))
      assert.near(1, n / hpl_memory.largest_n(bytes, test, of_the_fullest), 0.002)
    end
  end)

  it("leaves a matrix in the memory of GPUs alone", function()
    local gpus = ', gpus = { vendor = "nvidia", count = 1, memory = "80G" }'
    local row, folder = plans.make({ "--site", plans.site(ONE_CORE .. gpus) })
    assert.is_true(row.config.n > 90000)
    assert.equal("started\n", start_rank(folder, prefix).stdout)
  end)

  it("leaves a damaged HPL.dat to the binary", function()
    local _, folder = plans.make({ "--site", plans.site(ONE_CORE) })
    for _, dat in ipairs({ "", "HPL\n", ("999999999 x\n"):rep(31), ("0\n"):rep(31) }) do
      files.write(folder .. "/HPL.dat", dat)
      assert.equal("started\n", start_rank(folder, prefix).stdout)
    end
  end)
end)

describe("a plan of another machine", function()
  it("is not held to this one's limits", function()
    local row = plans.make({ "--site", plans.site(plans.NODE) }, { prefix = LIMITS["ulimit -v"] })
    assert.is_true(row.memory_bytes > 48 << 30)
  end)
end)
