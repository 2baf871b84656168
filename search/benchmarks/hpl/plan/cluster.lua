-- Plans HPL for a cluster: HPL.dat, the scripts that run it, and the reasons for each choice.
local Journal = require("results.journal")
local all = require("search.benchmarks.catalog")
local batch = require("search.benchmarks.hpl.launch.batch")
local choose = require("search.benchmarks.hpl.plan.choose")
local console = require("support.console")
local failure = require("support.failure")
local files = require("support.files")
local gpu_hpl = require("search.benchmarks.hpl.gpu_hpl")
local hpl_dat = require("search.benchmarks.hpl.dat")
local hpl_script = require("search.benchmarks.hpl.launch.script")
local layouts = require("search.machine.layouts")
local read_target = require("search.benchmarks.hpl.plan.target")
local tables = require("support.tables")
local template = require("generator.template")
local text = require("support.text")
local version = require("support.version")
local write_folder = require("search.benchmarks.hpl.plan.folder")

local OTHERS_SHOWN = 4

--- Without --hpl, a tune's binary is used as the tune used it.
---@param target PlanTarget
---@param config Config
---@return Launch
---@return table<string, string> copies of the tune's files, by name
local function launch_of(target, config)
  local gpus, node = target.gpus, target.tuned
  local is_same = node and (not target.binary or target.binary == node.launch.binary)
  local used = is_same and node and node.launch or { env = {} }
  local launch = {
    launcher = target.launcher,
    site = target.site,
    nodes = target.nodes,
    ranks = gpus and target.layout.ranks or layouts.ranks(target.machine, config),
    binary = target.binary or used.binary,
    env = tables.merge(used.env or {}, gpus and gpu_hpl.env(gpus) or {}),
    preloads = used.preloads,
  }
  launch.takes_any_binary = not (launch.binary or node)
  launch.arguments = gpus and gpu_hpl.arguments(config, gpus, launch.binary)
  local copies = {}
  local beside =
    tables.join(used.preloads or {}, { node and not launch.binary and "./xhpl" or nil })
  for _, path in ipairs(beside) do
    local name = path:match("^%./([^/]+)$")
    if node and name then
      local bytes, cause = files.read(node.folder .. "/" .. name)
      copies[name] = bytes or failure.usage("--from: %s", cause)
    end
  end
  return launch, copies
end

---@param target PlanTarget
---@param ranked Planned[]
---@param launch Launch
---@return Row
local function row_of(target, ranked, launch)
  local best = ranked[1]
  return {
    benchmark = "hpl",
    backend = "c",
    metric = "emitted",
    mode = "mpi",
    nodes = target.nodes,
    threads = target.nodes * #tables.join(table.unpack(tables.field(launch.ranks, "cpus"))),
    config = best.config,
    value = best.gflops,
    spread = { best.gflops, best.gflops },
    runs = 0,
    unit = "GFLOP/s",
    better = "higher",
    basis = "predicted",
    verified = false,
    seconds = best.seconds,
    terms = best.terms,
    memory_bytes = math.ceil(best.bytes),
    finalists = tables.map(tables.first(ranked, 1 + OTHERS_SHOWN), function(planned)
      return { config = planned.config, value = planned.gflops, basis = "predicted" }
    end),
  }
end

---@param target PlanTarget
---@param config Config
---@param reader string the program that it is for
---@return string
local function dat_of(target, config, reader)
  local title = ("Planned by Flopsmith for %s: predicted, not measured"):format(reader)
  local format = "Nodes: %d, layout %s; start it with run-hpl.sh"
  return hpl_dat.render(config, title, format:format(target.nodes, config.layout))
end

--- Returns the files by name, the row, and the explanation.
---@param target PlanTarget
---@param folder string
---@return table<string, string>
---@return Row
---@return string
local function plan(target, folder)
  local block_sizes, nb_reason = choose.block_sizes(target)
  local ranked = choose.ranked(target, block_sizes)
  local launch, texts = launch_of(target, ranked[1].config)
  local row, program = row_of(target, ranked, launch), target.gpus and gpu_hpl.program(target.gpus)
  local job = batch.script({
    launcher = target.launcher.kind,
    site = target.site,
    nodes = target.nodes,
    seconds = row.seconds,
    folder = files.absolute(folder),
  })
  local reader = program and program.name or launch.binary or "any xhpl"
  texts["HPL.dat"] = dat_of(target, row.config, reader)
  texts["run-hpl.sh"] = hpl_script.render(launch)
  if job then
    texts[job.name] = job.text
  end
  local explanation = template.render("jobs/plan.txt.in", {
    text = text,
    target = target,
    row = row,
    nb_reason = nb_reason,
    launch = launch,
    program = program or false,
    job = job or false,
    folder = folder,
    names = tables.keys(texts),
    has_binary = not launch.takes_any_binary,
  })
  return texts, row, explanation
end

---@param args table
local function refuse_others(args)
  local backends = { "c", "intel-fpga", "xilinx-fpga" }
  if all.name_of(args.benchmark) ~= "hpl" then
    local format = 'for a cluster there is a plan only of hpl, not of "%s"; an FPGA needs --board'
    failure.usage(format, args.benchmark)
  elseif args.backend and args.backend:lower() ~= "c" then
    failure.usage("%s", text.unknown("back end", args.backend, backends))
  end
end

---@param args table
return function(args)
  refuse_others(args)
  local target = read_target(args)
  local folder = args.out or ("planned/%s-%dn"):format(text.file_name(target.name), target.nodes)
  local texts, row, explanation = plan(target, folder)
  local warnings = tables.join(target.warnings, { choose.advice(target) })
  local document = {
    format = Journal.FORMAT,
    version = version,
    machine = target.machine,
    site = target.site and target.site.name,
    results = { row },
    assumptions = target.assumptions,
    explanation = explanation,
    warnings = warnings,
  }
  local record = write_folder(folder, texts, document, target.binary)
  io.stdout:write(args.json and record or explanation)
  console.warn(warnings)
end
