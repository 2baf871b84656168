-- Several named hosts on this machine, for Open MPI and Intel's. An agent takes the place of ssh.
--   local cluster = nodes.start({ count = 2 })
--   cli.run({ "tune", "--hostfile", cluster.hostfile }, cluster.options)
-- Options:
--   count, stem  how many hosts (2), and what their names begin with ("node")
--   cpus         in place of count, a list of CPUs for each host
--   before       a shell line that each host runs first, with its name in $NODE
--   faults       cases of a shell, on "HOST PROGRAM", run just before taskset starts that with "$@"
local cli = require("tests.support.cli")
local files = require("support.files")
local tables = require("support.tables")
local text = require("support.text")

local nodes = {}

-- As after ssh, little of the caller's environment is left. Hosts share /tmp and /dev/shm, where
-- Open MPI would take them for one, so each gets a folder.
local AGENT = [[#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
NODE=$1 && shift
folder=$(dirname "$0")/$NODE
[ -d "$folder" ] || { echo "ssh: Could not resolve hostname $NODE" >&2; exit 255; }
%s
cd / && exec env -i PATH="$PATH" HOME="$HOME" NODE="$NODE" TMPDIR="$folder" \
  OMPI_MCA_btl_vader_backing_directory="$folder" OMPI_MCA_btl_sm_backing_directory="$folder" \
  %s sh -c "%s$*"
]]

local PIN = "[ $NODE != %s ] || taskset -pc %s $$ >/dev/null\n"
local TASKSET = 'set -- %s "$@"\ncase "$NODE ${4##*/}" in\n%s\nesac\nexec "$@"'

local function succeeds(line)
  return cli.exec({ "sh", "-c", line }).code == 0
end

--- `enter` are the words that put a command on its host, and `interface` joins the hosts.
local function describe(options, enter, interface)
  local folder, hosts, before = cli.scratch(), {}, options.before or ""
  for index = 1, options.cpus and #options.cpus or options.count or 2 do
    hosts[index] = (options.stem or "node") .. index
    if options.cpus then
      before = PIN:format(hosts[index], table.concat(options.cpus[index], ",")) .. before
    end
    files.make_directory(folder .. "/" .. hosts[index])
  end
  local is_named = succeeds("unshare --uts true")
  local start = enter .. (is_named and " unshare --uts" or "")
  local agent = AGENT:format(before, start, is_named and "hostname $NODE; " or "")
  files.write(folder .. "/agent", agent, "755")
  files.write(folder .. "/hostfile", table.concat(hosts, "\n") .. "\n")
  local env = {
    OMPI_MCA_plm_rsh_agent = folder .. "/agent",
    OMPI_MCA_plm_rsh_no_tree_spawn = "1",
    OMPI_MCA_if_base_do_not_resolve = "1",
    OMPI_MCA_oob_tcp_if_include = interface,
    PRTE_MCA_plm_ssh_agent = folder .. "/agent",
    PRTE_MCA_plm_ssh_no_tree_spawn = "1",
    PRTE_MCA_prte_do_not_resolve = "1",
    PRTE_MCA_prte_if_include = interface,
    OMPI_MCA_btl_tcp_if_include = interface,
    I_MPI_HYDRA_BOOTSTRAP = "ssh",
    I_MPI_HYDRA_BOOTSTRAP_EXEC = folder .. "/agent",
    I_MPI_HYDRA_IFACE = interface,
    -- The hosts share the cores, and MPI starts faster without looking for other networks.
    OMPI_MCA_mpi_yield_when_idle = "1",
    OMPI_MCA_odls_base_sigkill_timeout = "0",
    OMPI_MCA_pml = "ob1",
    OMPI_MCA_btl = "self,vader,tcp",
  }
  if options.faults then
    local shim = cli.script(TASKSET:format(files.which("taskset"), options.faults), "taskset")
    env.PATH = files.dirname(shim) .. ":" .. os.getenv("PATH")
  end
  local cluster = { hosts = hosts, hostfile = folder .. "/hostfile", env = env, folder = folder }
  cluster.options = { env = env }
  return cluster
end

--- One of `faults`: what matches the pattern runs at a fraction of its speed.
function nodes.slowed(pattern)
  local thief = cli.scratch() .. "/thief.so"
  cli.succeed({ "cc", "-O1", "-shared", "-fPIC", "tests/support/cycle_thief.c", "-o", thief })
  return ("%s) export LD_PRELOAD=%s ;;"):format(pattern, thief)
end

--- Needs no root, and nothing to stop.
function nodes.start(options)
  return describe(options or {}, "", "lo")
end

--- Two hosts with a network of their own each, joined by a virtual cable that is "wire" at both
--- ends; nil without root. Run commands with `options`, which puts them beside the first host, and
--- call `stop`. `within(index, argv)` runs a command on a host, such as tc.
function nodes.in_namespaces(options)
  options = tables.merge(options or {}, { count = 2 })
  local unique = files.basename(cli.scratch()) .. "-"
  local cluster = describe(options, ("ip netns exec %s$NODE"):format(unique), "wire")
  local spaces = tables.map(cluster.hosts, function(name)
    return text.shell_quote(unique .. name)
  end)
  function cluster.stop()
    succeeds(("ip netns delete %s; ip netns delete %s"):format(spaces[1], spaces[2]))
  end
  function cluster.within(index, argv)
    return cli.exec(tables.join({ "ip", "netns", "exec", unique .. cluster.hosts[index] }, argv))
  end
  cluster.options.prefix = { "ip", "netns", "exec", unique .. cluster.hosts[1] }
  local set_up = [[set -e; ip netns add %s; ip netns add %s
    ip -n %s link add wire type veth peer name wire netns %s; number=1
    for space in %s %s; do
      ip -n $space address add 10.77.0.$number/24 dev wire
      # A link-local address cannot be used in its first seconds, but libfabric would take it.
      ip -n $space link set wire addrgenmode none
      ip -n $space link set lo up; ip -n $space link set wire up; number=2
    done
    # Until the kernel has noticed the carrier, libfabric passes over the interface.
    for space in %s %s; do
      until ip -n $space link show wire | grep -q 'state UP'; do sleep 0.05; done
    done]]
  if succeeds(set_up:format(table.unpack(tables.join(spaces, spaces, spaces, spaces)))) then
    return cluster
  end
  cluster.stop()
  return nil
end

return nodes
