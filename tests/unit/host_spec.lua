local cli = require("tests.support.cli")
local files = require("support.files")
local host = require("host")

local function shell(script, fields)
  local command = { argv = { "sh", "-c", script }, timeout = 30 }
  for key, value in pairs(fields or {}) do
    command[key] = value
  end
  return command
end

local function run(script, fields)
  return host.run({ shell(script, fields) })[1]
end

describe("host", function()
  it("hashes as the SHA-256 standard's example does", function()
    assert.equal(
      "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
      host.sha256("abc")
    )
  end)

  it("sees the same host, folder and environment as its children", function()
    local seen = ("%s\n%s\n%s\n"):format(host.hostname(), host.cwd(), host.environment().PATH)
    assert.equal(seen, run('uname -n; pwd -P; echo "$PATH"').stdout)
  end)
end)

describe("host.run", function()
  it("gives the exit code and both streams", function()
    local outcome = run([[printf 'a\0b'; printf oops >&2; exit 7]])
    assert.same(
      { "exited", 7, "a\0b", "oops" },
      { outcome.status, outcome.code, outcome.stdout, outcome.stderr }
    )
  end)

  it("tells a signal from an exit", function()
    local outcome = run("kill -9 $$")
    assert.same({ "signalled", 9 }, { outcome.status, outcome.signal, outcome.code })
  end)

  it("says why a command could not start", function()
    local outcomes =
      host.run({ { argv = { "no-such-program" } }, shell(":", { cwd = "/no/such" }) })
    assert.same({ "unstartable", "unstartable" }, { outcomes[1].status, outcomes[2].status })
    assert.matches("no-such-program: No such file", outcomes[1].stderr, 1, true)
    assert.matches("/no/such: No such file", outcomes[2].stderr, 1, true)
  end)

  it("passes arguments untouched, and sets folder and variables", function()
    local word = [[a "b" '$c' * ;]]
    assert.equal(word, host.run({ { argv = { "printf", "%s", word } } })[1].stdout)
    local fields = { cwd = "/", env = { NEW = word, HOME = false } }
    assert.equal("/ " .. word .. " unset\n", run('echo "$PWD $NEW ${HOME-unset}"', fields).stdout)
  end)

  it("gives a child no input and no other descriptors, and offers it to the OOM killer", function()
    local held <close> = assert(io.open("Makefile"))
    assert.truthy(held)
    local outcome = run("cat; ls /proc/$$/fd; cat /proc/$$/oom_score_adj")
    assert.equal("0\n1\n2\n1000\n", outcome.stdout)
  end)

  it("keeps the head and tail of a flood", function()
    local flood = run("echo first; head -c 20000000 /dev/zero; echo last").stdout
    assert.same({ 4 << 20, "first\n", "last\n" }, { #flood, flood:sub(1, 6), flood:sub(-5) })
  end)

  it("reports the memory and CPU time of descendants", function()
    local outcome = run("dd if=/dev/zero of=/dev/null bs=200M count=1; :")
    assert.is_true(outcome.max_rss_bytes >= 200 << 20)
    assert.is_true(outcome.cpu_seconds > 0)
  end)

  it("runs commands together, and returns them in order", function()
    local here = { cwd = cli.scratch() }
    local outcomes = host.run({
      shell("until [ -e done ]; do sleep 0.01; done; echo 1", here),
      shell("touch done; echo 2", here),
    }, 2)
    assert.same({ "1\n", "2\n" }, { outcomes[1].stdout, outcomes[2].stdout })
  end)

  it("runs one at a time unless told otherwise", function()
    local alone = shell("mkdir busy && sleep 0.05 && rmdir busy", { cwd = cli.scratch() })
    for _, outcome in ipairs(host.run({ alone, alone, alone })) do
      assert.equal(0, outcome.code)
    end
  end)

  it("does not start a command whose deadline has passed", function()
    local fields = { cwd = cli.scratch(), deadline = host.now() + 0.1 }
    local outcomes = host.run({ shell("sleep 60", fields), shell("touch ran", fields) })
    assert.same({ "timeout", "timeout" }, { outcomes[1].status, outcomes[2].status })
    assert.same({}, files.list(fields.cwd))
  end)

  local ESCAPE = [[
    setsid sh -c 'trap "" TERM; sleep 60 & echo $$ $! >pids; wait' &
    until [ -s pids ]; do sleep 0.01; done
  ]]

  local function assert_escapers_gone(folder)
    local leader, sleeper = files.read(folder .. "/pids"):match("(%d+) (%d+)")
    assert.same({ false, false }, { cli.is_alive(leader), cli.is_alive(sleeper) })
  end

  it("ends descendants that left the session and ignore SIGTERM", function()
    local folder = cli.scratch()
    assert.equal(0, run(ESCAPE, { cwd = folder }).code)
    assert_escapers_gone(folder)
  end)

  it("lets a command clean up at its timeout", function()
    local outcome = run("trap 'echo tidy; exit' TERM; sleep 60 & wait", { timeout = 0.5 })
    assert.same({ "timeout", "tidy\n" }, { outcome.status, outcome.stdout })
  end)

  it("ticks while it waits, and ends everything before passing on a tick's error", function()
    local folder, raised = cli.scratch(), {}
    local commands = { shell(ESCAPE .. "sleep 60", { cwd = folder }) }
    local _, caught = pcall(host.run, commands, 1, function()
      if (files.read(folder .. "/pids") or "") ~= "" then
        error(raised)
      end
    end)
    assert.equal(raised, caught)
    assert_escapers_gone(folder)
  end)

  it("refuses malformed commands", function()
    for _, command in ipairs({ {}, { argv = { "a\0b" } }, shell(":", { timeout = "soon" }) }) do
      assert.error_matches(function()
        host.run({ command })
      end, "host.run: ")
    end
  end)
end)
