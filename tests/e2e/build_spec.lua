local cli = require("tests.support.cli")
local files = require("support.files")

local ALONE = { env = cli.NO_OUTER_MAKE }

describe("make", function()
  it("names a missing dependency before compiling anything", function()
    local build = cli.scratch()
    local outcome = cli.exec({ "make", "BUILD=" .. build, "MPICC=no-such-mpicc" }, ALONE)
    assert.equal(2, outcome.code)
    assert.matches("Cannot build without: no-such-mpicc (libopenmpi-dev)", outcome.stderr, 1, true)
    assert.is_nil(files.kind(build .. "/obj"))
  end)

  it("removes a shared file whose source is gone", function()
    local build = cli.scratch()
    local support = build .. "/share/flopsmith/support"
    assert(files.make_directory(support))
    files.write(support .. "/gone.lua", "")
    cli.succeed({ "make", "BUILD=" .. build, "share" }, ALONE)
    assert.same(files.list("support"), files.list(support))
  end)
end)

describe("set-up", function()
  --- Runs it on a system that has neither apt nor dpkg, and of the peers only those named.
  local function set_up_bench_with(peers)
    local folder = cli.scratch()
    for _, name in ipairs({ "dirname", "uname" }) do
      cli.exec({ "ln", "-s", files.which(name), folder })
    end
    for _, name in ipairs(peers) do
      files.write(folder .. "/" .. name, "#!/bin/sh\n", "755")
    end
    return cli.exec({ "scripts/setup.sh", "bench" }, { env = { PATH = folder } })
  end

  it("lists what is missing where it cannot install", function()
    local outcome = set_up_bench_with({ "hpcc" })
    assert.equal(1, outcome.code)
    assert.matches("apt-get install likwid ", outcome.stderr, 1, true)
    assert.matches("dnf install .*conda%-forge", outcome.stderr)
    assert.is_nil(outcome.stderr:find("hpcc"))
  end)

  it("carries on when what is essential came another way", function()
    assert.equal(0, set_up_bench_with({ "hpcc", "likwid-bench" }).code)
  end)
end)
