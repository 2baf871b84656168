-- A real Slurm, private to one spec: munge, a controller, and the nodes node1 and node2, each with
-- one core of this machine. Its cluster is named testbed. Commands run on a third host, login.
local cli = require("tests.support.cli")
local detect = require("search.machine.detect")
local files = require("support.files")
local host = require("host")
local tables = require("support.tables")
local text = require("support.text")

local slurm = {}

local PROGRAMS = { "munged", "slurmctld", "slurmd", "sbatch", "unshare", "nsenter", "ip" }
local NAMESPACES = { "unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child" }
local START_SECONDS = 30

--- Why it cannot be started here; nil if it can.
function slurm.obstacle()
  for _, name in ipairs(PROGRAMS) do
    if not files.which(name) then
      return ("needs %s (Debian: slurmd, slurmctld, slurm-client, munge, iproute2)"):format(name)
    end
  end
  local is_refused = cli.exec(tables.join(NAMESPACES, { "true" })).code ~= 0
  return is_refused and "this machine lets us make no namespaces for Slurm" or nil
end

--- Returns a table with exec(argv, options), which is cli.exec on the login host, and stop().
function slurm.start()
  local folder, cpus = cli.scratch(), detect().cpus
  local words = { "sh", "tests/support/slurm.sh", folder, tostring(cpus[1]), tostring(cpus[#cpus]) }
  local line = table.concat(tables.map(tables.join(NAMESPACES, words), text.shell_quote), " ")
  local quoted = text.shell_quote(folder)
  local pipe = io.popen(("echo $$ >%s/pid; exec %s >%s/log 2>&1"):format(quoted, line, quoted), "w")
  local deadline = host.now() + START_SECONDS
  while not files.kind(folder .. "/ready") do
    assert(host.now() < deadline, "Slurm did not start:\n" .. (files.read(folder .. "/log") or ""))
    cli.exec({ "sleep", "0.1" })
  end
  local pid = files.read(folder .. "/pid"):match("%d+")
  local enter = { "nsenter", "--target", pid, "--net", "--uts", "--mount" }
  table.insert(enter, ("--pid=/proc/%s/ns/pid_for_children"):format(pid))
  return {
    exec = function(argv, options)
      options = options or {}
      local env = { SLURM_CONF = folder .. "/slurm.conf", OMPI_MCA_btl_tcp_if_include = "lo" }
      local within = { "env", "--chdir", options.cwd or assert(host.cwd()) }
      options = tables.merge(options, { env = tables.merge(env, options.env or {}) })
      return cli.exec(tables.join(enter, within, argv), options)
    end,
    stop = function()
      pipe:close()
    end,
  }
end

return slurm
