local Random = require("support.random")
local cli = require("tests.support.cli")
local files = require("support.files")
local host = require("host")
local strings = require("support.userfile.strings")
local watchdog = require("support.userfile.watchdog")

local function all_matches(gmatch, ...)
  local list, next_match = {}, gmatch(...)
  repeat
    list[#list + 1] = { next_match() }
  until not list[#list][1]
  return list
end

local function within(seconds, action, ...)
  return watchdog.within_trial(host.now() + seconds, watchdog.call, tostring, action, ...)
end

describe("the patterns of users' code", function()
  it("give what Lua's own give, on random patterns and texts", function()
    local items = {}
    for item in
      ([[a b . %s %S [ab] [^a] a* .* %S+ b+ .- a- [ab]- a? .? ( ) () (a*) (.-) (%S+) %1 %b()
      %baa %f[a] %f[%z] ^ $ %( * ] []a]+]]):gmatch("%S+")
    do
      items[#items + 1] = item
    end
    local random, compared = Random.new(1), 0
    local function drawn(parts, counts)
      local list = {}
      for index = 1, random:pick(counts) do
        list[index] = random:pick(parts)
      end
      return table.concat(list)
    end
    for _ = 1, 3000 do
      local pattern = drawn(items, { 0, 1, 2, 3, 4, 5, 6 })
      local text = drawn({ "a", "a", "b", " ", "(", ")", "^" }, { 0, 1, 3, 8, 14, 20 })
      local init, case = random:pick({ 1, 1, 3, 0, -2, 9 }), ("%q in %q"):format(pattern, text)
      if pcall(strings.match, "", pattern) then
        compared = compared + 1
        assert.same({ text:find(pattern, init) }, { strings.find(text, pattern, init) }, case)
        assert.same({ text:match(pattern, init) }, { strings.match(text, pattern, init) }, case)
        for _, by in ipairs({ "<%0%%%1>", { a = 1 }, string.upper }) do
          assert.same({ text:gsub(pattern, by, 5) }, { strings.gsub(text, pattern, by, 5) }, case)
        end
        local own = all_matches(string.gmatch, text, pattern, init)
        assert.same(own, all_matches(strings.gmatch, text, pattern, init), case)
      end
    end
    assert.is_true(compared > 2000)
  end)

  it("get past a very long line", function()
    local output = ("."):rep(2000000) .. "\nrate 12.5 GFLOPS\n"
    for _, pattern in ipairs({ "(%S+) GFLOPS", "([%d.]+)%s*GFLOPS", "[^\n]-%.*%S* (%S+) G" }) do
      local ending, figure = within(30, function()
        return output:match(pattern)
      end)
      assert.same({ "returned", "12.5" }, { ending, figure })
    end
  end)
end)

describe("users' code", function()
  local folder = cli.scratch()
  cli.succeed({ "mkfifo", folder .. "/pipe" })

  for name, action in pairs({
    ["a pattern that needs years"] = function()
      return ("a"):rep(99):find(("a?"):rep(60) .. "b")
    end,
    ["slow steps under pcall in a coroutine"] = function()
      coroutine.wrap(function()
        while true do
          pcall(string.rep, "x", 1000000)
        end
      end)()
    end,
    ["a wait for input"] = function()
      io.open(folder .. "/pipe")
    end,
    ["a wait for a program's output"] = function()
      io.popen("sleep 60 | cat"):read("a")
    end,
  }) do
    it("is stopped at its deadline in " .. name, function()
      local start = host.now()
      assert.equal("stopped", (within(0.1, action)))
      assert.is_true(host.now() - start < 20)
    end)
  end

  it("leaves no program running when it is stopped", function()
    local ending = within(0.5, function()
      os.execute(("sleep 60 & echo $! >%s/pid; wait"):format(folder))
    end)
    assert.equal("stopped", ending)
    cli.succeed({ "sleep", "0.2" })
    assert.is_false(cli.is_alive(tonumber(files.read(folder .. "/pid"))))
  end)
end)
