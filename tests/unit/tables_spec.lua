local tables = require("support.tables")

describe("a table's description", function()
  it("does not depend on the tables described before it", function()
    for _, case in ipairs({
      { { b = 1, a = "x" }, "a=x b=1" },
      { { b = 1.0, a = "x" }, "a=x b=1.0" },
      { { b = 1, a = false }, "a=false b=1" },
      { { b = 1, c = "x" }, "b=1 c=x" },
      { { b = 1 }, "b=1" },
      { {}, "" },
    }) do
      assert.equal(case[2], tables.describe(case[1]))
    end
  end)
end)
