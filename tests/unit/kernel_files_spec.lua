local Folder = require("results.folder")
local cli = require("tests.support.cli")
local files = require("support.files")
local kernel_files = require("results.kernel_files")
local reporting = require("search.commands.reporting")
local tables = require("support.tables")

describe("kernels/", function()
  local folder
  before_each(function()
    folder = Folder.open(cli.scratch(), error)
  end)

  local function publish(fingerprint, group, names, into)
    for _, name in ipairs(names) do
      (into or folder):write("kernels/" .. name, name .. " of " .. group)
    end
    local rows = { { benchmark = group, backend = "c" } }
    local record = { type = "results", fingerprint = fingerprint, group = group, position = 1 }
    folder.journal:append(tables.merge(record, { rows = rows }))
  end

  --- `winners` has the names of each group's files. Returns the files that are then there.
  local function tune(fingerprint, winners, more)
    folder.journal:append({ type = "session", fingerprint = fingerprint })
    for _, group in ipairs(tables.keys(winners)) do
      publish(fingerprint, group, winners[group])
    end
    if more then
      more()
    end
    kernel_files.tidy(folder, reporting.document(folder.journal))
    local listing = { "find", ".", "-path", "./k*/*", "(", "-type", "f", "-o", "-empty", ")" }
    local found = cli.lines((cli.succeed(listing, { cwd = folder.path }):gsub("%./kernels/", "")))
    table.sort(found)
    return table.concat(found, " ")
  end

  it("loses a former winner's files, and keeps those of rows that are still reported", function()
    tune("a", { fft = { "p/fft.cl", "p/xrt.ini" }, gemm = { "g.c", "g.sh" }, fma = { "f.c" } })
    assert.equal("f.c g.cl p/fft.cl", tune("a", { fft = { "p/fft.cl" }, gemm = { "g.cl" } }))
    assert.equal("f.c g.cl", tune("a", { fft = {} }))
  end)

  it("keeps what the user wrote or edited", function()
    tune("a", { fft = { "p/fft.cl", "p/routing.txt", "p/xrt.ini" } })
    files.append(folder.path .. "/kernels/p/xrt.ini", "mine")
    files.write(folder.path .. "/kernels/p/notes", "mine")
    assert.equal("p/fft.cl p/notes p/xrt.ini", tune("a", { fft = { "p/fft.cl" } }))
  end)

  it("follows the report to other compilers, and back", function()
    tune("a", { gemm = { "g.c" } })
    assert.equal("g.c", tune("b", {}))
    assert.equal("f.c", tune("b", { fma = { "f.c" } }))
    assert.equal("g.c", tune("a", {}))
    assert.equal("g.c of gemm", files.read(folder.path .. "/kernels/g.c"))
  end)

  it("is tidied for each kind of node", function()
    local function on_second_kind(names)
      return function()
        local kinds = { { fingerprint = "a" }, { fingerprint = "b", folder = "kind-2" } }
        folder.journal:append({ type = "cluster", roster = { kinds = kinds } })
        publish("b", "gemm", names, folder:within("kind-2"))
      end
    end
    tune("a", { gemm = { "g.c" } }, on_second_kind({ "g.c" }))
    assert.equal("./kind-2/kernels/g.cl g.c", tune("a", {}, on_second_kind({ "g.cl" })))
  end)
end)
