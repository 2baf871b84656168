local cli = require("tests.support.cli")
local files = require("support.files")
local tables = require("support.tables")
local transports = require("search.machine.transports")

local CHOICE = "mca:btl:vader:param:btl_vader_single_copy_mechanism:enumerator:value:"
local VERSION_4 = CHOICE .. "0:xpmem\n" .. CHOICE .. "1:cma\n" .. CHOICE .. "3:none\n"
local VERSION_5 = "mca:btl:sm:version:x\nmca:smsc:cma:version:x\nmca:smsc:knem:version:x\n"

local function root_with(contents)
  local root = cli.scratch()
  for path, text in pairs(contents) do
    files.make_directory(files.dirname(root .. path))
    files.write(root .. path, text)
  end
  return root
end

describe("transports", function()
  it("are those that both MPI and the kernel have", function()
    local root = root_with({ ["/dev/knem"] = "" })
    local found = transports.read(VERSION_4, root)
    assert.same({ "cma", "none" }, found.present)
    assert.same(
      { xpmem = "there is no /dev/xpmem", knem = "this MPI does not offer it" },
      found.missing
    )
    assert.same({ "cma", "knem", "none" }, transports.read(VERSION_5, root).present)
  end)

  it("lack cma where only an administrator may trace processes", function()
    local root = root_with({ ["/proc/sys/kernel/yama/ptrace_scope"] = "2\n", ["/dev/xpmem"] = "" })
    assert.same({ "xpmem", "none" }, transports.read(VERSION_4, root).present)
  end)

  it("leave another MPI to itself", function()
    local found = transports.read("", root_with({}))
    assert.same({ "default" }, found.present)
    assert.same({ "cma", "knem", "xpmem" }, tables.keys(found.missing))
    assert.same({}, transports.environment("default"))
  end)
end)
