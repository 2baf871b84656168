-- flopsmith machine: what Flopsmith sees, and the layouts it would try.
local console = require("support.console")
local detect = require("search.machine.detect")
local devices = require("search.machine.devices")
local draw = require("search.machine.drawing")
local failure = require("support.failure")
local json = require("support.json")
local layouts = require("search.machine.layouts")
local sites = require("search.machine.sites")
local tables = require("support.tables")
local text = require("support.text")
local transports = require("search.machine.transports")

local RANKS_SHOWN = 4

local counted = text.counted

--- Keys that the JSON always has, as null when unknown.
local NULLABLE = {
  "cpu_quota",
  "isa",
  "memory_available_bytes",
  "memory_bytes",
  "vector_bytes",
  "vector_registers",
}

---@param machine Machine
---@return table
local function with_nulls(machine)
  local nulls = {}
  for _, key in ipairs(NULLABLE) do
    nulls[key] = json.null
  end
  return tables.merge(nulls, machine)
end

---@param machine Machine
---@return string
local function vectors(machine)
  if not machine.isa then
    return "unknown: a topology does not say"
  end
  local format = "%s, %d registers of %d bits"
  return format:format(machine.isa, machine.vector_registers, machine.vector_bytes * 8)
end

---@param machine Machine
---@return string
local function caches(machine)
  local parts = {}
  for _, level in ipairs({ "l1", "l2", "l3" }) do
    local bytes = machine.caches[level]
    parts[#parts + 1] = bytes and level:upper() .. " " .. text.bytes(bytes)
  end
  return #parts > 0 and table.concat(parts, ", ") or "unknown"
end

---@param machine Machine
---@return string
local function memory(machine)
  local total, free = machine.memory_bytes, machine.memory_available_bytes
  local main, limit = machine.main_memory_bytes, machine.process_memory_bytes
  return (total and text.bytes(total) or "unknown size")
    .. (" in %s"):format(counted(machine.numa_nodes, "NUMA node"))
    .. (main and (", %s of DRAM or HBM"):format(text.bytes(main)) or "")
    .. (free and (", %s available now"):format(text.bytes(free)) or "")
    .. (limit and (", %s for each process (ulimit)"):format(text.bytes(limit)) or "")
end

---@param layout Layout
---@return string
local function ranks(layout)
  local fewest, most, shown = math.maxinteger, 0, {}
  for index, rank in ipairs(layout.ranks) do
    fewest, most = math.min(fewest, #rank.cpus), math.max(most, #rank.cpus)
    shown[index] = index <= RANKS_SHOWN and text.cpu_list(rank.cpus) or nil
  end
  return ("%s of %s, on CPUs %s%s"):format(
    counted(#layout.ranks, "rank"),
    (fewest < most and fewest .. " to " or "") .. counted(most, "thread"),
    table.concat(shown, " | "),
    #layout.ranks > RANKS_SHOWN and " | ..." or ""
  )
end

---@param label string
---@param value string
local function show(label, value)
  io.stdout:write(("%-15s%s\n"):format(label, text.printable(value)))
end

---@param machine Machine
local function show_machine(machine)
  show("Host", machine.host)
  show("CPU", ("%s (%s)"):format(machine.cpu, machine.architecture))
  show("Vectors", vectors(machine))
  local packages = counted(machine.packages, "package")
  show(
    "Cores",
    ("%d in %s, on CPUs %s"):format(machine.cores, packages, text.cpu_list(machine.cpus))
  )
  if machine.siblings then
    local threads = #tables.join(table.unpack(machine.siblings))
    show("SMT", ("%d hardware threads; HPL is tried with and without them"):format(threads))
  end
  if machine.reserved_cpus then
    show("Reserved", ("CPUs %s, for the system"):format(text.cpu_list(machine.reserved_cpus)))
  end
  show("Caches", caches(machine))
  show("Memory", memory(machine))
  if machine.system then
    local settings = tables.map({ "kernel", "governor", "boost", "huge_pages" }, function(name)
      return machine.system[name] and name:gsub("_", " ") .. " " .. machine.system[name]
    end)
    show("System", table.concat(settings, ", "))
  end
  io.stdout:write("\nLayouts\n")
  for _, layout in ipairs(layouts.all(machine)) do
    local first = layouts.first_like(machine, layout)
    show("  " .. layout.name, first == layout and ranks(layout) or "same as " .. first.name)
  end
end

---@param label string
---@param found Transports
local function show_transports(label, found)
  show("  " .. label, table.concat(found.present, ", "))
  for _, name in ipairs(tables.keys(found.missing)) do
    show("", ("%s is missing: %s"):format(name, found.missing[name]))
  end
end

---@param device Device
local function show_device(device)
  show("  " .. device.index, ("%s (%s)"):format(device.name, device.kind))
  show("", ("%s, driver %s"):format(device.platform, device.driver))
  local units, types = counted(device.compute_units, "compute unit"), device.types
  local format = "%s, work-groups up to %d; %s"
  show("", format:format(units, device.max_group_size, table.concat(types, ", ")))
  show(
    "",
    ("%s of memory, buffers up to %s, %s of local memory"):format(
      text.bytes(device.memory_bytes),
      text.bytes(device.max_allocation_bytes),
      text.bytes(device.local_memory_bytes)
    )
  )
end

---@param list Device[]
---@param cause? string
local function show_devices(list, cause)
  io.stdout:write("\nOpenCL devices\n")
  for _, device in ipairs(list) do
    show_device(device)
  end
  io.stdout:write(cause and "  " .. cause .. "\n" or "")
end

---@param list Advice[]
---@param is_here boolean
local function show_advice(list, is_here)
  local none = is_here and "  nothing was found that holds it back\n"
    or "  a topology does not show the governor, huge pages or load; run this on the node\n"
  io.stdout:write("\nAdvice\n", list[1] and "" or none)
  for _, advice in ipairs(list) do
    io.stdout:write(("  %s\n    remedy: %s\n"):format(advice.problem, advice.remedy))
  end
end

---@type CliCommand
return {
  summary = "Show what Flopsmith sees, and the layouts it would try.",
  examples = [[
flopsmith machine
taskset -c 0-7 flopsmith machine --json
flopsmith machine --site tuolumne
flopsmith machine --topology node.xml      (written by: lstopo --of xml node.xml)]],
  configure = function(command)
    command:option("--topology", "Describe the machine in this hwloc XML file."):argname("FILE")
    command:option("--site", "A node of this site, less its reserved cores."):argname("NAME")
    command:flag("--here", "With --site: this machine, not the node in the profile.")
    command:option("--layout", "Draw this layout, not the likely best."):argname("NAME")
  end,
  run = function(args)
    if args.here and args.topology then
      failure.usage("--here and --topology name two machines; give one")
    elseif args.layout and args.json then
      failure.usage("--layout picks the drawing, which --json does not have; it lists every layout")
    end
    local site = args.site and sites.load(args.site) or {}
    local of_site = not (args.here or args.topology) and sites.node(site)
    local machine = of_site
      or detect({ topology = args.topology, reserved = site.reserved, with_blas = true })
    local is_here = not (of_site or args.topology)
    local drawn = args.layout and layouts.find(machine, args.layout) or layouts.preferred(machine)
    local document = with_nulls(machine)
    if is_here then
      document.devices, document.devices_note = devices.list()
      document.transports = transports.describe()
    end
    if args.json then
      console.json(document)
    else
      show_machine(machine)
      io.stdout:write("\n", draw(machine, drawn))
      if is_here then
        io.stdout:write("\nTransports of MPI\n")
        show_transports("in a node", document.transports.shared_memory)
        show_transports("networks", document.transports.networks)
        show_devices(document.devices, document.devices_note)
      end
      show_advice(machine.advice, is_here)
    end
    console.warn(machine.warnings)
  end,
}
