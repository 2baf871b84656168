-- What a benchmark or site file reads from the environment is used, but never shown or stored.
local cli = require("tests.support.cli")
local files = require("support.files")
local plans = require("tests.support.plans")
local tables = require("support.tables")
local tuning = require("tests.support.tuning")
local user = require("tests.support.user")

-- Its halves show a leak in whichever way the characters between them are escaped.
local HALVES = { "k3y9Zq", "Xw7pL2" }
local TOKEN = HALVES[1] .. [[ '"<&%\]] .. HALVES[2]
local PLAIN_TOKEN = table.concat(HALVES)

local function run(line, folder, token)
  local outcome =
    cli.run(tuning.words(line), { cwd = folder, env = { API_TOKEN = token or TOKEN } })
  outcome.shown = outcome.stdout .. outcome.stderr
  return outcome
end

local function assert_no_leak(outcome, folder)
  for _, half in ipairs(HALVES) do
    assert.is_nil(outcome.shown:find(half, 1, true), outcome.shown)
    assert.equal("", cli.exec({ "grep", "-rlF", half, folder }).stdout)
  end
end

--- It knows the token, fails with x = 3, and then says all that it was given.
local APP = ([[
#!/bin/sh
echo "$@" "$KEY" >arguments.txt
[ "$1" != 3 ] || { echo "error: refused $2 and $KEY"; exit 1; }
case $2$KEY in --key=%s*%s%s*%s) echo "rate $((10 * $1)) PASSED" ;; esac
]]):format(HALVES[1], HALVES[2], HALVES[1], HALVES[2])

local COMMAND = [[
local token = %s
print("using " .. token)
io.stderr:write(token, "\n")
return {
  name = "app", unit = "op/s", better = "higher", figure = "rate (%%d+)", verify = "PASSED",
  parameters = { { "x", { 3, 1, 2 } } },
  environment = { KEY = token },
  build = { "echo", token },
  command = function(c) return { "./app.sh", c.x, "--key=" .. token } end,
}
]]

local function command_folder(reading)
  local text = COMMAND:format(reading):gsub('"%./app%.sh"', 'here("app.sh")')
  local helper = 'return os.getenv("API_TOKEN")'
  return user.folder({ ["app.sh"] = APP, ["b.lua"] = text, ["token.lua"] = helper })
end

describe("a value from the environment", function()
  for _, figure in ipairs({ "rate (%d+)", "key (%S+)" }) do
    it("is not quoted in part where " .. figure .. " finds no figure", function()
      local file = [[return {
        name = "app", unit = "s", better = "lower", figure = %q, verify = "rate", parameters = {},
        command = { "echo", "rate 1,5 for the user with the key", os.getenv("API_TOKEN") },
      }]]
      local folder = user.folder({ ["b.lua"] = file:format(figure) })
      local outcome = run("tune b.lua --out out", folder)
      assert.matches('cannot win: [^\n]*$API_TOKEN"', outcome.stderr)
      assert_no_leak(outcome, folder .. "/out")
    end)
  end

  for _, reading in ipairs({ 'os.getenv("API_TOKEN")', 'dofile(here("token.lua"))' }) do
    it("reaches a command, and is $NAME in every output, when read by " .. reading, function()
      local folder = command_folder(reading)
      local outcome = run("tune b.lua --out out", folder)
      assert.equal(0, outcome.code, outcome.shown)
      assert_no_leak(outcome, folder .. "/out")
      local document = tuning.results(folder .. "/out")
      assert.same({ 2, 20 }, { document.results[1].config.x, document.results[1].value })
      assert.equal("error: refused --key=$API_TOKEN and $API_TOKEN", document.failures[1].cause)

      local typed = { cwd = cli.scratch(), env = { API_TOKEN = TOKEN } }
      local again = cli.succeed({ "sh", "-c", document.results[1].command }, typed)
      assert.equal("rate 20 PASSED\n", again)
      assert_no_leak(run("run b.lua --json", folder), folder .. "/out")
    end)
  end

  it("is named by reproduce once it has changed", function()
    local folder = command_folder('os.getenv("API_TOKEN")')
    assert.equal(0, run("tune b.lua --out out --set x=2", folder).code)
    local same, other =
      run("reproduce out b.lua", folder), run("reproduce out b.lua", folder, PLAIN_TOKEN)
    assert.not_matches("is not the value", same.shown)
    assert.matches("$API_TOKEN is not the value that was tuned", other.shown, 1, true)
    assert_no_leak(same, folder .. "/out")
    assert_no_leak(other, folder .. "/out")
  end)

  it("is hidden in a mistake's message", function()
    for _, mistake in ipairs({
      "error(token)",
      "return { name = token:rep(9), parameters = {}, n = token:rep(9) }",
    }) do
      local folder = user.folder({ ["b.lua"] = 'local token = os.getenv("API_TOKEN") ' .. mistake })
      local outcome = run("tune b.lua --out out", folder)
      assert.equal(2, outcome.code)
      assert_no_leak(outcome, folder)
    end
  end)

  it("reaches a kernel's flags and parameters, and stays out of its files and builds", function()
    local parameter = '{ "word", { os.getenv("API_TOKEN") } }'
    local flags = [[flags = { '-DKEY="' .. os.getenv("API_TOKEN") .. '"' },]]
    local checks = 'const char key[] = KEY, word[] = "{{word}}";\n'
      .. '_Static_assert(sizeof key == 13 && sizeof word != 1, "");\n'
    local folder = user.folder({
      ["b.lua"] = user.axpy_file(parameter, flags),
      ["axpy.c.in"] = checks .. user.AXPY,
    })
    local outcome = run("tune b.lua --out out", folder, PLAIN_TOKEN)
    assert.equal(0, outcome.code, outcome.shown)
    assert_no_leak(outcome, folder .. "/out")
    assert_no_leak(run("emit b.lua", folder, PLAIN_TOKEN), folder .. "/out")
    local row = tuning.results(folder .. "/out").results[1]
    assert.equal("$API_TOKEN", row.config.word)
    local script = folder .. "/out/" .. row.kernel.file:gsub("%.c$", ".sh")
    cli.succeed({ script }, { env = { API_TOKEN = PLAIN_TOKEN } })
  end)

  it("is left as it is where it is a size or a short word", function()
    local folder = user.folder({
      ["b.lua"] = [[return {
        name = "app", unit = "op/s", better = "higher", figure = "(%d+)", verify = "double",
        parameters = { { "type", { os.getenv("TYPE") } } },
        command = { "echo", "double", os.getenv("SWITCH"), os.getenv("SIZE") },
      }]],
    })
    local env = { TYPE = "double", SWITCH = "on", SIZE = "20000" }
    local row = cli.json({ "run", "b.lua" }, { cwd = folder, env = env }).results[1]
    assert.same({ "double", 'echo "$TYPE" on 20000' }, { row.config.type, row.command })
  end)

  describe("in a site's profile", function()
    local ENV = 'env = { MKL_KEY = "is " .. os.getenv("API_TOKEN") }'

    it("is taken by a plan's scripts from the environment when they run", function()
      local more =
        'launcher = "slurm", account = os.getenv("API_TOKEN"), modules = { os.getenv("API_TOKEN") }'
      local site, folder = plans.site(table.concat({ plans.NODE, ENV, more }, ", ")), cli.scratch()
      local outcome = run("plan --nodes 2 --out out --site " .. site, folder)
      assert.matches('sbatch --account="$API_TOKEN" job-slurm.sh', outcome.shown, 1, true)
      assert_no_leak(outcome, folder)

      outcome = run("plan --environment --site " .. site, folder)
      assert_no_leak(outcome, folder)
      local shell =
        { "sh", "-c", 'module() { :; }; eval "$0"; printf %s "$MKL_KEY"', outcome.stdout }
      assert.equal("is " .. TOKEN, cli.succeed(shell, { env = { API_TOKEN = TOKEN } }))
    end)

    it(
      "reaches HPL's ranks in trials and in run-hpl.sh, which refuses without it #heavy",
      function()
        local folder = cli.scratch()
        local words = "tune hpl --out out --evaluations 1 --memory 30M --confirm --site "
        local outcome = run(words .. plans.site(ENV), folder)
        assert.equal(0, outcome.code, outcome.shown)
        assert_no_leak(outcome, folder)

        local env = { XHPL = cli.script('printf "%s\\n" "$MKL_KEY"'), API_TOKEN = false }
        local refused = cli.exec({ folder .. "/out/run-hpl.sh" }, { env = env })
        assert.equal(2, refused.code)
        assert.matches("set API_TOKEN", refused.stderr)
        env = tables.merge(env, { API_TOKEN = TOKEN })
        local lines = cli.lines(cli.succeed({ folder .. "/out/run-hpl.sh" }, { env = env }))
        assert.same({ "is " .. TOKEN }, tables.distinct(lines))
        assert.truthy(files.kind(folder .. "/out/confirm.log"))
      end
    )
  end)
end)
