local template = require("generator.template")

local function refusal(text, values)
  local rendered, raised = pcall(template.render_text, text, "kernel.in", values or {})
  assert.is_false(rendered)
  return raised.message
end

describe("a template", function()
  it("runs its % lines and fills in its expressions", function()
    local text = "a\n% for i = 1, count do\n  x{{i}} = {{i * 2}} % 3;\n% end\n"
    local expected = "a\n  x1 = 2 % 3;\n  x2 = 4 % 3;\n"
    assert.equal(expected, template.render_text(text, "t", { count = 2 }))
    assert.equal(expected, template.render_text(text:gsub("\n", "\r\n"), "t", { count = 2 }))
  end)

  it("takes values and its own text literally", function()
    local value = '{{other}} %1 "\n% error()'
    assert.equal('\\"]] ' .. value .. "\n", template.render_text('\\"]] {{v}}', "t", { v = value }))
  end)

  it("tells a false value from an undefined one", function()
    assert.equal("no\n", template.render_text('{{on and "yes" or "no"}}', "t", { on = false }))
  end)

  it("names the file and line of an undefined name", function()
    assert.matches("kernel.in:3: undefined name 'mr'", refusal("a\n% local x = 1\nb {{mr}}\n"))
    assert.matches("kernel.in:2: undefined name 'wide'", refusal("a\n% if wide then\n% end\n"))
  end)

  it("names the file and line of a value that is not text, and of bad Lua", function()
    assert.matches("kernel.in:2: {{c.mr}} is nil", refusal("a\n{{c.mr}}", { c = {} }))
    assert.matches("kernel.in:1: {{c}} is table", refusal("{{c}}", { c = {} }))
    assert.matches("kernel.in:3:", refusal("a\nb\n% for do\n"))
  end)

  it("names the included file when the mistake is there", function()
    assert.matches("c/fma.c.in:1: undefined name", refusal('% include("c/fma.c.in")'))
  end)
end)
