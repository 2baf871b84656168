local dat_advice = require("search.benchmarks.hpl.inspect.advice")
local dat_needs = require("search.benchmarks.hpl.inspect.needs")
local hpl_dat = require("search.benchmarks.hpl.dat")
local samples = require("tests.support.hpl_samples")

local MACHINE = { cores = 16, memory_bytes = 16 << 30 }

--- Changes a file that suits the machine.
local function advise(changes, machine)
  local suitable = { [6] = "40000", [8] = "192", [11] = "4", [12] = "4" }
  local dat = assert(hpl_dat.parse(samples.dat(setmetatable(changes, { __index = suitable }))))
  machine = machine or MACHINE
  return dat_advice(dat, dat_needs.of(dat, machine), machine)
end

describe("advice on an HPL.dat", function()
  it("is silent on a file that suits the machine", function()
    assert.same({}, advise({}))
  end)

  it("passes over N = 0", function()
    assert.same({}, advise({ [5] = "2", [6] = "0 40000" }))
  end)

  it("says nothing of memory that is unknown", function()
    assert.same({}, advise({ [6] = "900000" }, { cores = 16 }))
  end)

  it("names a largest N that does fit", function()
    local n = tonumber(advise({ [6] = "50000" })[1]:match("largest N that fits is (%d+)"))
    assert.matches("leaves little", advise({ [6] = tostring(n) })[1])
    assert.matches("but this machine has 16 GiB", advise({ [6] = tostring(n + 1) })[1])
  end)

  for pattern, changes in pairs({
    ["^line 6: N = 10000 needs .* far below"] = { [6] = "10000" },
    ["^line 8: NB = 8 is too small"] = { [7] = "2", [8] = "192 8" },
    ["^line 8: NB = 1024 suits GPUs"] = { [6] = "30000", [8] = "1024" },
    ["4 x 8 needs 32 ranks, but this machine has 16 cores"] = { [12] = "8" },
    ["3 x 4 leaves at least 4 of"] = { [11] = "3" },
    ["2 x 2 leaves 12 of the file's 16 ranks idle"] = { [10] = "2", [11] = "2 4", [12] = "2 4" },
    ["8 x 2 is tall.*2 x 8"] = { [11] = "8", [12] = "2" },
    ["1 x 16 is very flat"] = { [11] = "1", [12] = "16" },
    ["no block at N = 576"] = { [5] = "2", [6] = "576 40000" },
    ["^line 13: .*check off"] = { [13] = "-16" },
    ["^line 13: .*standard 16"] = { [13] = "100" },
    ["^line 17: NBMIN = 193 is above NB = 192"] = { [16] = "2", [17] = "4 193" },
    ["^line 25: DEPTH 0"] = { [25] = "0" },
    ["^line 25: DEPTH 4"] = { [25] = "4" },
  }) do
    it("warns " .. pattern, function()
      local warnings = advise(changes)
      assert.equal(1, #warnings, table.concat(warnings, "\n"))
      assert.matches(pattern, warnings[1])
    end)
  end
end)
