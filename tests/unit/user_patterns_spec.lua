local captures = require("support.userfile.patterns").captures

describe("a user's Lua pattern", function()
  it("has the captures that Lua finds in it", function()
    for _, case in ipairs({
      { "took (%S+) s", "took 2 s", { "%S+" } },
      { "%((%d+)%%%)", "(5%)", { "%d+" } },
      { "[](][^]%)]([%]])", "(x]", { "[%]]" } },
      { "%b()%f[%w](a(b))%2()", "(x)abb", { "a(b)", "b", "" } },
    }) do
      assert.same(case[3], captures(case[1]))
      assert.equal(#case[3], select("#", case[2]:match(case[1])))
    end
  end)

  it("is malformed wherever Lua would find so, given a text that gets that far", function()
    local endings = { "%", "%f", "%fa", "%b(", "%0", "%1", "(%1)", "[]", "[%]", "(", ")(" }
    for _, ending in ipairs(endings) do
      assert.is_false((pcall(string.match, "ok and more", "ok" .. ending)), ending)
      assert.is_nil(captures("ok" .. ending), ending)
    end
  end)
end)
