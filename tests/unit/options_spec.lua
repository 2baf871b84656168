local all = require("search.benchmarks.catalog")
local detect = require("search.machine.detect")
local quantities = require("support.quantities")
local read_pins = require("search.engine.pins")
local refusal = require("tests.support.refusal")

describe("quantities", function()
  it("reads budgets", function()
    local cases = { ["90"] = 90, ["90s"] = 90, ["10M"] = 600, ["1.5h"] = 5400, ["1h 30min"] = 5400 }
    for word, seconds in pairs(cases) do
      assert.equal(seconds, quantities.budget(word))
    end
    for _, word in ipairs({ "", "0", "-5s", "soon", "5x", "1h30", "1.2.3s", "31d", "1:30" }) do
      assert.matches("is not a time", refusal(quantities.budget, word))
    end
  end)

  it("reads memory in powers of 1024, or as a share of the limit", function()
    local cases =
      { ["25%"] = 1 << 30, ["500M"] = 500 << 20, ["1.5 GiB"] = 3 << 29, ["4gb"] = 4 << 30 }
    for word, bytes in pairs(cases) do
      assert.equal(bytes, quantities.memory(word, 4 << 30))
    end
    for _, word in ipairs({ "", "80", "0%", "-1G", "1X", "G", "1,5G" }) do
      assert.matches("is not a size", refusal(quantities.memory, word, 4 << 30))
    end
    assert.matches("more than the 4 GiB", refusal(quantities.memory, "101%", 4 << 30))
    assert.matches("does not say how much memory", refusal(quantities.memory, "80%", nil))
  end)

  it("reads counts", function()
    assert.equal(0, quantities.count("--seed", "0", 0))
    for _, word in ipairs({ "0", "1.5", "", "99999999999999999999" }) do
      assert.matches("1 or more", refusal(quantities.count, "--evaluations", word, 1))
    end
  end)
end)

describe("--set", function()
  local context =
    { platform = { machine = detect(), tools = { libraries = {}, compilers = {} } }, request = {} }

  local function pins(benchmarks, ...)
    context.request.everything = benchmarks[1] == "all"
    return read_pins({ set = { ... } }, all.choose(benchmarks), context)
  end

  it("goes to each chosen benchmark that has the parameter", function()
    assert.same(
      { fma = { unroll = { "2" } }, gemm = { unroll = { "2" } }, hpl = { nb = { "64", "96" } } },
      pins({ "fma", "gemm", "hpl" }, "unroll=2", " NB = 64, 96")
    )
  end)

  it("keeps a name of fma, gemm or hpl from the other benchmarks of all", function()
    local found = pins({ "all" }, "n=3000", "streams=2")
    assert.same(
      { { n = { "3000" } }, {}, { streams = { "2" } } },
      { found.gemm, found.fft, found.stream }
    )
  end)

  it("gives fma an n or a depth only when nothing else has one", function()
    assert.same({}, pins({ "all" }, "n=500", "depth=1").fma)
    assert.same({ n = { "500" } }, pins({ "fma" }, "n=500").fma)
  end)

  it("goes to one benchmark by its name, and through hpl to its GEMM", function()
    assert.same({ gemm = {}, hpl = { n = { "9" } } }, pins({ "gemm", "hpl" }, "Linpack.n=9"))
    assert.same({ kc = { "128" } }, pins({ "hpl" }, "kc=128").gemm)
  end)

  it("is refused where it is malformed or would have no effect", function()
    for _, setting in ipairs({ "nb", "nb=", "=4", "nb=4,,8" }) do
      assert.matches("not of the form", refusal(pins, { "hpl" }, setting))
    end
    assert.matches('did you mean "chains"', refusal(pins, { "fma" }, "chain=4"))
    assert.matches("hpl is not among", refusal(pins, { "fma" }, "hpl.nb=4"))
    assert.matches("always in double", refusal(pins, { "hpl" }, "type=float"))
  end)
end)
