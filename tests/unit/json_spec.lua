local json = require("support.json")

describe("json", function()
  it("sorts keys, and tells empty objects from empty arrays", function()
    local value = { z = {}, m = json.object({}), a = { 1, "x", false, json.null } }
    assert.equal('{"a":[1,"x",false,null],"m":{},"z":[]}', json.encode(value))
  end)

  it("indents on request", function()
    assert.equal(
      '{\n  "a": [1, 2],\n  "b": [\n    {}\n  ]\n}',
      json.encode({ a = { 1, 2 }, b = { json.object({}) } }, { indent = true })
    )
  end)

  it("writes numbers in their shortest exact form, and non-finite ones as null", function()
    assert.equal(
      "[0.1,0.30000000000000004,48.0,1e+300,9007199254740993,null,null]",
      json.encode({ 0.1, 0.1 + 0.2, 48.0, 1e300, 9007199254740993, math.huge, 0 / 0 })
    )
  end)

  it("reads back random floats, integers and text exactly", function()
    math.randomseed(1)
    for _ = 1, 2000 do
      local float = (math.random() - 0.5) * 10.0 ^ math.random(-300, 300)
      local word =
        utf8.char(math.random(0, 127), math.random(128, 0xD7FF), math.random(0x10000, 0x10FFFF))
      local value = { float, math.random(0), word }
      assert.same(value, (json.decode(json.encode(value))))
    end
  end)

  it("replaces bytes that are not UTF-8", function()
    assert.equal("é\u{FFFD}a\u{FFFD}\u{FFFD}", (json.decode(json.encode("é\xffa\xe2\x82"))))
  end)

  it("escapes every control character", function()
    assert.equal([["\"\\\n\u0000\u001b\u007f\u009bé"]], json.encode('"\\\n\0\27\127\u{9B}é'))
  end)

  it("reads what other programs write", function()
    local text = '\u{FEFF} { "a" : [ -0.5E+1, 9223372036854775807, "\\ud83d\\ude00\\/" ] }'
    local value = json.decode(text)
    assert.same({ a = { -5, math.maxinteger, "\u{1F600}/" } }, value)
    assert.same({ "float", "integer" }, { math.type(value.a[1]), math.type(value.a[2]) })
    assert.same({ 7, false }, { json.decode("7"), (json.decode("false")) })
    assert.equal(300000, #json.decode("[" .. ("{},"):rep(299999) .. "1]"))
  end)

  it("copies a value without changing its encoding", function()
    local value = { list = { 1.0 }, empty = json.object({}), none = json.null }
    local copy = json.copy(value)
    value.list[1] = 2
    assert.equal('{"empty":{},"list":[1.0],"none":null}', json.encode(copy))
  end)

  it("writes again what it read", function()
    local text = '{"a":[],"b":{},"c":null,"d":[null,1.0,1]}'
    assert.equal(text, json.encode((json.decode(text .. "\r\n"))))
  end)

  it("refuses every torn record, trailing text and endless nesting", function()
    local record = '{"a":[1,2.5,{"b":"c\\"\\u00e9"}],"d":true}'
    local bad = { record .. "x", record .. record, ("["):rep(1e6), ("1"):rep(1e3) }
    for length = 0, #record - 1 do
      table.insert(bad, record:sub(1, length))
    end
    for _, text in ipairs(bad) do
      local value, message = json.decode(text)
      assert.is_nil(value, text:sub(1, 80))
      assert.is_string(message)
    end
  end)
end)
