-- flopsmith plan: the best configuration by model, for a machine or board that is not at hand.
local all = require("search.benchmarks.catalog")
local console = require("support.console")
local failure = require("support.failure")
local secrets = require("support.secrets")
local site_words = require("search.machine.site_words")
local sites = require("search.machine.sites")
local tables = require("support.tables")
local template = require("generator.template")

local FOR_NODES = { "topology", "memory", "layout", "launcher", "hpl", "from" }
local FOR_ANY_PLAN = { "nodes", "set", "out", "board", "backend" }

---@param args table
---@param options string[]
---@param format string of the refusal, with the first of them that is given
local function refuse_any(args, options, format)
  for _, option in ipairs(options) do
    if option == "set" and args.set[1] or option ~= "set" and args[option] then
      failure.usage(format, option)
    end
  end
end

---@param args table
local function print_environment(args)
  local refusal = "--environment only prints the commands of a site, and takes no "
  if not args.site then
    failure.usage("--environment needs --site")
  elseif args.benchmark then
    failure.usage(refusal .. "benchmark")
  end
  refuse_any(args, tables.join(FOR_NODES, FOR_ANY_PLAN), refusal .. "--%s")
  local site = sites.load(args.site)
  local values =
    { site = site, variables = tables.keys(site.env or {}), quote = secrets.shell_word }
  function values.expanded(word)
    return site_words.for_shell(word, site.name)
  end
  local commands = template.render("jobs/site.sh.in", values)
  if args.json then
    console.json({ commands = commands })
  else
    io.stdout:write(commands)
  end
end

---@type CliCommand
return {
  summary = "Predict the best configuration for a cluster or FPGA board that is not at hand.",
  examples = [[
flopsmith plan --topology node.xml --nodes 64 --launcher slurm
flopsmith plan --site tuolumne --nodes 16 --hpl ~/rocHPL/bin/rochpl
flopsmith plan --from tuned/node01 --nodes 64       calibrated by a tune of one node
flopsmith plan --nodes 64 --set bandwidth_gbs=25    change what it assumes
flopsmith plan gemm --board NAME                    a design for an FPGA]],
  configure = function(command)
    command
      :argument("benchmark", "hpl (the default); with --board, any.")
      :argname("BENCH")
      :args("?")
    command:option("--topology", "A node, as hwloc XML (lstopo --of xml)."):argname("FILE")
    command:option("--site", "A site profile: a name, or the path of its file."):argname("NAME")
    command:option("--nodes", "How many nodes, or FPGAs (default 1)."):argname("N")
    command
      :option("--memory", "Of each node for N, such as 80% (the default) or 200G.")
      :argname("SIZE")
    command:option("--layout", "One rank per core, l3, numa, package or node."):argname("NAME")
    command
      :option("--launcher", "What starts the ranks: mpirun, mpich, slurm or flux.")
      :argname("NAME")
    command
      :option("--set", "Pin a parameter, or set an assumption: nb=192,256 or ghz=3.1.")
      :argname("NAME=VALUES")
      :count("*")
    command:option("--hpl", "The HPL binary, by its path on that machine."):argname("PATH")
    command:option("--from", "Calibrate by this folder, a tune of one node."):argname("DIR")
    command:option("--out", "Folder for the files (default planned/NAME-NODESn)."):argname("DIR")
    command:option("--board", "The FPGA board: a name, or the path of its file."):argname("NAME")
    command:option("--backend", "For --board: intel-fpga or xilinx-fpga."):argname("NAME")
    command:flag("--environment", "Only print the shell commands that set up the site's tools.")
  end,
  run = function(args)
    if args.environment then
      return print_environment(args)
    end
    args.benchmark = args.benchmark or "hpl"
    if args.board or all.is_fpga(args.backend) then
      local for_clusters = tables.join(FOR_NODES, { "site" })
      refuse_any(args, for_clusters, "--%s is for planning a cluster, not an FPGA")
      return require("search.backends.fpga.plan")(args)
    end
    return require("search.benchmarks.hpl.plan.cluster")(args)
  end,
}
