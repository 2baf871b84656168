local cli = require("tests.support.cli")
local failure = require("support.failure")
local files = require("support.files")

describe("files", function()
  local folder
  before_each(function()
    folder = cli.scratch()
  end)

  it("writes, appends to and shortens a file, leaving nothing else", function()
    local path = folder .. "/a 'b'"
    files.write(path, "old")
    files.write(path, "one\0")
    files.append(path, "two")
    assert.same({ "one\0two", 7 }, { files.read(path), files.size(path) })
    files.truncate(path, 0)
    assert.equal("", files.read(path))
    assert.same({ "a 'b'" }, files.list(folder))
  end)

  it("replaces a file without disturbing one who is reading it", function()
    files.write(folder .. "/f", "old")
    local reader <close> = assert(io.open(folder .. "/f"))
    files.write(folder .. "/f", "new")
    assert.equal("old", reader:read("a"))
  end)

  it("makes a script that can be found and run", function()
    files.write(folder .. "/text", "")
    files.write(folder .. "/script", "#!/bin/sh\nexit 5\n", "755")
    assert.equal(5, cli.exec({ files.which(folder .. "/script") }).code)
    assert.is_nil(files.which(folder .. "/text"))
    assert.is_nil(files.which("no-such-program"))
    assert.equal(0, cli.exec({ files.which("true") }).code)
  end)

  it("names path and cause when it cannot write, and cleans up", function()
    assert(files.make_directory(folder .. "/taken"))
    local _, raised = pcall(files.write, folder .. "/taken", "text")
    assert.is_true(failure.is(raised))
    assert.equal("cannot write " .. folder .. "/taken: Is a directory", raised.message)
    assert.same({ "taken" }, files.list(folder))
  end)

  it("says why it cannot read", function()
    assert.matches("/none: No such file", select(2, files.read(folder .. "/none")))
    assert.matches("Is a directory", select(2, files.read(folder)))
    assert.matches("larger than 10 bytes", select(2, files.read("/dev/zero", 10)))
  end)

  it("makes parents, and says what is in the way", function()
    assert.is_true(files.make_directory(folder .. "/a/b/c/"))
    assert.is_true(files.make_directory(folder .. "/a/b"))
    files.write(folder .. "/a/file", "")
    assert.same(
      { "directory", "file", "other" },
      { files.kind(folder .. "/a/b/c"), files.kind(folder .. "/a/file"), files.kind("/dev/null") }
    )
    assert.matches("Not a directory", select(2, files.make_directory(folder .. "/a/file/d")))
  end)

  it("removes a tree, but not what its links point to", function()
    local script = "mkdir -p kept tree/sub; touch kept/f; ln -s ../kept tree/in; ln -s kept link"
    cli.exec({ "sh", "-c", script }, { cwd = folder })
    files.remove(folder .. "/tree")
    files.remove(folder .. "/link/")
    files.remove(folder .. "/never-there")
    assert.same({ { "kept" }, { "f" } }, { files.list(folder), files.list(folder .. "/kept") })
  end)

  it("removes a self-removing folder, and passes on the failure that ended its scope", function()
    local _, raised = pcall(function()
      local work <close> = files.self_removing(files.temporary_directory(folder))
      files.write(work.path .. "/file", "")
      files.ensure_directory(work.path .. "/file/below")
    end)
    assert.matches("Not a directory", raised.message)
    assert.same({}, files.list(folder))
  end)

  it("splits paths as dirname and basename do", function()
    for _, path in ipairs({ "a", "a/", "a/b", "a//b//", "/", "/a", "/a/b.c", ".", "../a" }) do
      assert.equal(cli.exec({ "dirname", path }).stdout, files.dirname(path) .. "\n")
      assert.equal(cli.exec({ "basename", path }).stdout, files.basename(path) .. "\n")
    end
  end)

  it("reads a regular file, but does not wait for a pipe", function()
    files.write(folder .. "/file", "text")
    assert.equal(0, cli.exec({ "mkfifo", folder .. "/pipe" }).code)
    assert.equal("text", files.read_regular(folder .. "/file"))
    assert.is_nil(files.read_regular(folder .. "/file", 3))
    assert.is_nil(files.read_regular(folder .. "/pipe"))
  end)

  it("makes paths absolute", function()
    assert.equal("/a/../b", files.absolute("/a/./..//b/"))
    assert.equal(cli.exec({ "realpath", "tests" }).stdout, files.absolute("./tests") .. "\n")
  end)

  it("holds a lock against other processes", function()
    assert.is_true(files.lock(folder .. "/lock"))
    assert.equal(1, cli.exec({ "flock", "-n", folder .. "/lock", "true" }).code)
    assert.is_false(files.lock(folder .. "/lock"))
  end)
end)
