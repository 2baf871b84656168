local cli = require("tests.support.cli")
local files = require("support.files")
local host = require("host")
local json = require("support.json")
local tables = require("support.tables")
local tuning = require("tests.support.tuning")

local BUILD = os.getenv("FLOPSMITH_BUILD") or "build"
local IS_ROOT = cli.exec({ "id", "-u" }).stdout == "0\n"
local AS_USER = IS_ROOT and tuning.words("setpriv --reuid 65534 --regid 65534 --clear-groups") or {}

local function succeed(argv, options)
  local outcome = cli.exec(argv, options)
  assert(outcome.code == 0, outcome.stdout .. outcome.stderr)
  return outcome.stdout
end

--- What is built stays as it is: other specs are running it.
local function make(...)
  local words = { "make", "--silent", "--old-file=all", "BUILD=" .. BUILD, ... }
  return succeed(words, { env = { MAKEFLAGS = false, MFLAGS = false, MAKELEVEL = false } })
end

local function open_scratch()
  local folder = cli.scratch()
  succeed({ "chmod", "777", folder })
  return folder
end

local function unpacked(tarball)
  local folder = open_scratch()
  succeed({ "tar", "-xf", tarball, "-C", folder })
  return folder .. "/" .. files.list(folder)[1]
end

--- Moves a prefix, makes it read-only, and runs a command of it as an ordinary user.
local function moved_and_run(prefix, line, env)
  local moved, work = open_scratch() .. "/it's moved", open_scratch()
  files.rename(prefix, moved)
  succeed({ "chmod", "-R", "a-w", moved })
  finally(function()
    succeed({ "chmod", "-R", "u+w", moved })
  end)
  env = tables.merge({ HOME = work, TMPDIR = work }, env or {})
  local argv = tables.join({ moved .. "/bin/flopsmith" }, tuning.words(line, "--json"))
  return json.decode(succeed(argv, { cwd = work, prefix = AS_USER, env = env })), moved, work
end

local function needs(...)
  for _, tool in ipairs({ ... }) do
    if not files.which(tool) then
      pending("needs " .. tool)
    end
  end
end

describe("make install", function()
  it("gives a prefix that tunes for an ordinary user, also moved and read-only", function()
    local stage = cli.scratch() .. "/a stage"
    make("install", "DESTDIR=" .. stage, "PREFIX=/opt/flop smith")
    local document, _, work = moved_and_run(stage .. "/opt/flop smith", "tune hpl --budget 8s")
    assert.is_true(tuning.row(document, "hpl", "search").verified)
    assert.equal("file", files.kind(("%s/tuned/%s/HPL.dat"):format(work, host.hostname())))
  end)

  it("is undone by uninstall, which leaves what others put there", function()
    local prefix = cli.scratch()
    make("install", "PREFIX=" .. prefix)
    files.write(prefix .. "/share/flopsmith/templates/sites/ours.lua", "return {}")
    make("install", "PREFIX=" .. prefix)
    make("uninstall", "PREFIX=" .. prefix)
    local left = succeed({ "find", prefix, "-type", "f", "-printf", "%P\n" })
    assert.equal("share/flopsmith/templates/sites/ours.lua\n", left)
  end)
end)

describe("the packages", function()
  it("hold a Debian package that names what it needs, and runs", function()
    needs("dpkg-shlibdeps")
    local package, root = make("deb"):match("[^\n]+"), cli.scratch()
    local depends = succeed({ "dpkg-deb", "--field", package, "Depends" })
    for _, name in ipairs({ "liblua5.4-0", "libyajl2", "libopenmpi-dev", "gcc" }) do
      assert.matches(name, depends, 1, true)
    end
    succeed({ "dpkg-deb", "--extract", package, root })
    assert.is_true(moved_and_run(root .. "/usr", "run hpl --set n=300").results[1].verified)
  end)

  it("hold a bundle that uses its own libraries, and is built again for MPICH", function()
    needs("patchelf", "mpicc.mpich")
    local bundle = unpacked(make("bundle"):match("([^\n]+)\n$"))
    local function assert_bundled(program, ...)
      local loaded = succeed({ "ldd", bundle .. "/" .. program })
      for _, name in ipairs({ ... }) do
        assert.matches(name .. "[^\n]* => [^\n]*/flopsmith%-bundled/", loaded)
      end
    end
    assert_bundled("bin/flopsmith", "liblua", "libhwloc", "libnettle", "libyajl")
    assert_bundled("lib/flopsmith/worker", "libblis")

    local alone = { env = { MAKEFLAGS = false, MFLAGS = false, MAKELEVEL = false }, timeout = 300 }
    succeed({ bundle .. "/rebuild", "MPICC=mpicc.mpich", "CFLAGS=-O0" }, alone)
    assert_bundled("bin/flopsmith", "liblua", "libhwloc")
    local mpich = { MPICC = "mpicc.mpich", MPIRUN = "mpirun.mpich" }
    local document = moved_and_run(bundle, "tune hpl --budget 8s --layout core", mpich)
    assert.is_true(tuning.row(document, "hpl", "search").verified)
  end)

  it("hold a source tarball with every file of the checkout", function()
    local tracked = cli.exec({ "git", "ls-files" })
    if tracked.code ~= 0 then
      return pending("needs a git checkout")
    end
    local tree = unpacked(make("dist"):match("[^\n]+"))
    for name in tracked.stdout:gmatch("[^\n]+") do
      assert(name == ".gitignore" or files.kind(tree .. "/" .. name) == files.kind(name), name)
    end
  end)
end)

describe("the man page and the completion", function()
  it("pass mandoc, and name a command's options", function()
    needs("mandoc")
    local path = cli.scratch() .. "/flopsmith.1"
    files.write(path, cli.run({ "--manual" }).stdout)
    assert.equal("", succeed({ "mandoc", "-T", "lint", "-W", "warning", path }))
    local page = succeed({ "mandoc", "-T", "ascii", path }):gsub(".\b", "")
    assert.matches("tune %[BENCH...%].*%-%-budget TIME", page)
  end)

  it("complete commands, options and names in bash", function()
    local script = cli.run({ "--completion" }).stdout
      .. 'COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _flopsmith; echo "${COMPREPLY[*]}"'
    for line, expected in pairs({
      ["tu"] = "tune",
      ["tune --bud"] = "--budget",
      ["run ge"] = "gemm",
      ["plan --site tuo"] = "tuolumne",
      ["tune --out ge"] = "",
    }) do
      local argv = tables.join({ "bash", "-c", script, "bash", "flopsmith" }, tuning.words(line))
      assert.equal(expected .. "\n", succeed(argv))
    end
  end)
end)
