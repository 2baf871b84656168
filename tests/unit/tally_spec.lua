-- The verdict of `make test`, from the logs of its files.
local cli = require("tests.support.cli")
local tables = require("support.tables")

local PASSING = "ok 1 - a\nok 2 - b\n1..2\n\nexit 0 after 1 s\n"

--- The exit status and the last line.
local function total(logs, option)
  local folder = cli.tree(tables.merge({ passing = PASSING }, logs))
  local line = ('lua5.4 tests/support/tally.lua %s total "$0"/*'):format(option or "")
  local outcome = cli.exec({ "sh", "-c", line, folder })
  return { outcome.code, table.remove(cli.lines(outcome.stdout)) }
end

describe("the tally of the tests", function()
  it("adds up all files, and fails with any test", function()
    assert.same({ 0, "4 passed, 0 failed, 0 skipped" }, total({ other = PASSING }))
    local failing = "ok 1 - a\nnot ok 2 - b\n# ok 3\n\nexit 1 after 0 s\n"
    assert.same({ 1, "3 passed, 1 failed, 0 skipped" }, total({ other = failing }))
  end)

  it("counts a file that crashed, or never ended, as a failure", function()
    for _, log in ipairs({ "ok 1 - a\n\nexit 139 after 0 s\n", "ok 1 - a\n" }) do
      assert.same({ 1, "3 passed, 1 failed, 0 skipped" }, total({ other = log }))
    end
  end)

  it("lets a test skip for a missing tool only where it is not strict", function()
    local log = "ok 1 - # SKIP needs clang\nok 2 - # SKIP this machine has one core\n"
    local logs = { other = log .. "exit 0 after 0 s\n" }
    assert.same({ 0, "2 passed, 0 failed, 2 skipped" }, total(logs))
    assert.same({ 1, "2 passed, 1 failed, 1 skipped" }, total(logs, "--strict"))
  end)
end)
