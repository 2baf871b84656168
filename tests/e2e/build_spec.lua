local cli = require("tests.support.cli")
local files = require("support.files")
local tables = require("support.tables")

local ALONE = { env = cli.NO_OUTER_MAKE }

describe("make", function()
  it("names a missing dependency before compiling anything", function()
    local build = cli.scratch()
    local outcome = cli.exec({ "make", "BUILD=" .. build, "MPICC=no-such-mpicc" }, ALONE)
    assert.equal(2, outcome.code)
    assert.matches("Cannot build without: no-such-mpicc (libopenmpi-dev)", outcome.stderr, 1, true)
    assert.is_nil(files.kind(build .. "/obj"))
  end)

  it("names a compiler's missing omp.h, and does not blame BLIS", function()
    local headers = cli.tree({ ["omp.h"] = "#error there is none\n" })
    local argv = { "make", "BUILD=" .. cli.scratch(), "CC=cc -I" .. headers }
    local outcome = cli.exec(argv, ALONE)
    assert.matches("Cannot build without: OpenMP for cc [^\n]*omp.h", outcome.stderr)
    assert.not_matches("BLIS", outcome.stderr)
  end)

  it("links the BLIS that has OpenMP, from a folder laid out as Fedora's", function()
    local root = cli.tree({
      ["include/blis/blis.h"] = "",
      ["ask.c"] = "long bli_info_get_enable_openmp(void) { return OPENMP; }\n",
    })
    for name, has_openmp in pairs({ blis = 0, bliso = 1 }) do
      local argv = { "cc", "-shared", "-fPIC", "-DOPENMP=" .. has_openmp, "ask.c" }
      cli.succeed(tables.join(argv, { "-o", ("lib%s.so"):format(name) }), { cwd = root })
    end
    local env = { CPPFLAGS = "-nostdinc", PKG_CONFIG_LIBDIR = root }
    assert.equal(1, cli.exec({ "scripts/blis.sh", "header" }, { env = env }).code)
    local package =
      "Name: BLIS\nDescription:\nVersion: 1\nLibs: -L%s -lblis\nCflags: -I%s/include\n"
    files.write(root .. "/blis.pc", package:format(root, root))
    cli.succeed({ "scripts/blis.sh", "header" }, { env = env })
    assert.matches(" %-lbliso\n", cli.succeed({ "scripts/blis.sh", "libs" }, { env = env }))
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
  local function set_up(group, peers)
    local folder = cli.scratch()
    for _, name in ipairs({ "dirname", "tr", "uname" }) do
      cli.exec({ "ln", "-s", files.which(name), folder })
    end
    for _, name in ipairs(peers) do
      files.write(folder .. "/" .. name, "#!/bin/sh\n", "755")
    end
    local env = { PATH = folder, BUILD = folder, CC = false }
    return cli.exec({ "scripts/setup.sh", group }, { env = env })
  end

  it("lists what is missing where it cannot install", function()
    local outcome = set_up("bench", { "hpcc" })
    assert.equal(1, outcome.code)
    assert.matches("apt-get install likwid ", outcome.stderr, 1, true)
    assert.matches("dnf install .*conda%-forge", outcome.stderr)
    assert.is_nil(outcome.stderr:find("hpcc"))
  end)

  it("names the BLIS with OpenMP for conda, and the module of Fedora's Open MPI", function()
    local advice = set_up("build", {}).stderr
    assert.matches("conda install [^\n]* 'blis=%*=openmp%*' ", advice)
    assert.matches("module load mpi/openmpi-" .. cli.succeed({ "uname", "-m" }), advice, 1, true)
  end)

  it("carries on without micromamba, and says which tests that skips", function()
    local outcome = set_up("extras", {})
    assert.equal(0, outcome.code)
    assert.matches("micromamba is needed to install blis.*skipped", outcome.stderr)
  end)

  it("carries on when what is essential came another way", function()
    assert.equal(0, set_up("bench", { "hpcc", "likwid-bench" }).code)
  end)
end)
