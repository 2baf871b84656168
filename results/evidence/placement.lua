-- The machine, with HPL's ranks on its cores.
local blocks = require("results.blocks")
local headlines = require("results.headlines")
local machine_map = require("results.machine_map")
local tables = require("support.tables")
local text = require("support.text")

---@param machine Machine
---@param hpl? Row
---@return Rank[]
local function ranks_of(machine, hpl)
  local layouts = tables.join(machine.layouts, machine.even_layouts or {})
  local layout = hpl and tables.named(layouts, hpl.config.layout)
  return layout and layout.ranks or {}
end

---@param machine Machine
---@param hpl? Row
---@param ranks Rank[]
---@return string
local function caption(machine, hpl, ranks)
  local sentences = {}
  if hpl and ranks[1] then
    local format = "HPL's layout, %s, has %s%s%s."
    sentences[1] = format:format(
      hpl.config.layout,
      text.counted(#ranks, "rank"),
      (hpl.nodes or 1) > 1 and " on each node" or "",
      hpl.config.smt == 1 and ", with all hardware threads of their cores" or ""
    )
  end
  for _, level in ipairs({ "l1", "l2" }) do
    local bytes = machine.caches[level]
    sentences[#sentences + 1] = bytes
      and ("Each %s cache has %s."):format(level:upper(), text.bytes(bytes))
  end
  sentences[#sentences + 1] = machine.reserved_cpus
    and machine.reserved_cpus[1]
    and ("CPUs %s are reserved, and not shown."):format(text.cpu_list(machine.reserved_cpus))
  return table.concat(sentences, " ")
end

---@param cell MapCell
---@return Prose[]
local function row_of(cell)
  local cpus, ranks = tables.field(cell.cores, "cpu"), tables.field(cell.cores, "rank")
  local idle = #ranks > 0 and #ranks < #cpus and ("; %d idle"):format(#cpus - #ranks) or ""
  local placed = text.cpu_list(tables.distinct(ranks)) .. idle
  return { cell.package, cell.numa, cell.l3 or "", text.cpu_list(cpus), placed }
end

---@param evidence Evidence
---@return Block[]
return function(evidence)
  local machine, results = evidence.document.machine, evidence.document.results
  if results[1] and #tables.field(results, "board") == #results then
    return {}
  end
  local hpl = headlines.main_rows(results).hpl
  local ranks = ranks_of(machine, hpl)
  local cells = machine_map(machine, ranks)
  local l3 = machine.caches.l3 and text.bytes(machine.caches.l3)
  local columns = { "package", "NUMA node", "L3", "CPUs", "ranks" }
  return blocks.section("Machine", {
    blocks.picture({
      form = "cores",
      is_wide = true,
      title = ("%s: %s"):format(machine.cpu, text.counted(machine.cores, "core")),
      legend = "Each square is a core, with the number of its first CPU."
        .. (ranks[1] and " Above that, in bold, is its rank." or ""),
      caption = caption(machine, hpl, ranks),
      data = { cells = cells, l3 = l3, has_ranks = ranks[1] ~= nil },
      table = blocks.table(columns, tables.map(cells, row_of)),
    }),
  })
end
