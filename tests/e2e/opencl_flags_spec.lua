local cli = require("tests.support.cli")
local opencl = require("tests.support.opencl")
local user = require("tests.support.user")

describe("a space in an OpenCL flag #heavy", function()
  if opencl.missing() then
    pending(opencl.missing())
    return
  end

  local KERNEL = [[
kernel void axpy(long n, double a, global const double *x, global const double *y,
                 global double *z) {
  const INDEX i = get_global_id(0);
  z[i] = a * x[i] + y[i];
}]]

  local function run(flag)
    local more = ("global_size = function(c) return c.n end, flags = { %q },"):format(flag)
    local file = cli.replaced(user.axpy_file("", more), "axpy.c.in", "axpy.cl.in")
    local folder = user.folder({ ["b.lua"] = file, ["axpy.cl.in"] = KERNEL })
    return cli.run({ "run", "b.lua" }, { cwd = folder })
  end

  it("is refused inside a value, with the flag and its line", function()
    for _, flag in ipairs({ "-DINDEX=unsigned int", "-DINDEX=int -DN=1 - 2", "-Ino such" }) do
      local outcome = run(flag)
      assert.equal(2, outcome.code)
      assert.matches("b.lua:15: the flag " .. flag .. " has a space", outcome.stderr, 1, true)
    end
  end)

  it("may part two options, or an option from its value", function()
    local outcome = run("-D INDEX=int -cl-mad-enable")
    assert.equal(0, outcome.code, outcome.stderr)
  end)
end)
