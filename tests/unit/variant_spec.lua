local common = require("search.benchmarks.common")

describe("the variant of a C benchmark", function()
  it("names the parameter that the benchmark has not declared", function()
    assert.error_matches(function()
      common.variant("c/fma.c.in", { type = "double" }, {})
    end, "c/fma.c.in needs the parameter isa")
  end)
end)
