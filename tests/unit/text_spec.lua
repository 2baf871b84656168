local cli = require("tests.support.cli")
local text = require("support.text")

describe("text", function()
  it("suggests the nearest name", function()
    assert.equal(
      'unknown layout "nmua"; did you mean "numa"? (known: core, numa, node)',
      text.unknown("layout", "nmua", { "core", "numa", "node" })
    )
    assert.equal("--topology", text.nearest("--TOP", { "--json", "--out", "--topology" }))
    assert.equal("parameters", text.nearest("params", { "flags", "parameters" }))
    assert.is_nil(text.nearest("bayes", { "auto", "random" }))
    assert.equal('unknown parameter "x"', text.unknown("parameter", "x", {}))
  end)

  it("quotes any word so that a shell reads it back", function()
    local words, quoted = { "", "plain", "a b", "it's", '"$(x)`y`\\', "*", "~", "a\nb", "#" }, {}
    for index, word in ipairs(words) do
      quoted[index] = text.shell_quote(word)
    end
    local outcome = cli.exec({ "sh", "-c", "printf '%s|' " .. table.concat(quoted, " ") })
    assert.equal(table.concat(words, "|") .. "|", outcome.stdout)
    assert.equal(127, cli.exec({ "sh", "-c", text.shell_quote("a=b") }).code)
  end)

  it("writes sizes in powers of 1024", function()
    for count, words in pairs({ [0] = "0 B", [1 << 15] = "32 KiB", [(1 << 30) - 1] = "1 GiB" }) do
      assert.equal(words, text.bytes(count))
    end
    assert.equal("19.2 GiB", text.bytes(0.8 * (24 << 30)))
  end)

  it("writes durations in at most two units", function()
    local expected = {
      [-1] = "0 s",
      [45] = "45 s",
      [59.7] = "1 min",
      [90] = "1 min 30 s",
      [4320] = "1 h 12 min",
      [7190] = "2 h",
    }
    for seconds, words in pairs(expected) do
      assert.equal(words, text.duration(seconds))
    end
  end)

  it("splits a line at any white space", function()
    assert.same({ "a", "b=1", "c" }, text.words(" a\tb=1  c\r\n"))
    assert.same({}, text.words(" "))
  end)

  it("writes CPU lists as Linux does", function()
    assert.equal("0-2,5,7-8", text.cpu_list({ 5, 0, 1, 2, 8, 7 }))
  end)
end)
