-- What inspect says of an HPL.dat.
local dat_advice = require("search.benchmarks.hpl.inspect.dat_advice")
local dat_needs = require("search.benchmarks.hpl.inspect.dat_needs")
local json = require("support.json")
local rate = require("search.benchmarks.hpl.inspect.rate")
local tables = require("support.tables")
local text = require("support.text")

local inspect_dat = {}

local FACTORIZATIONS = { [0] = "left", "Crout", "right" }
local STORAGE = { [0] = "transposed", "not transposed" }
local DEVICES = { [6] = "standard output", [7] = "standard error" }
local HPCC_OUTPUT = "hpccoutf.txt" -- Whatever lines 3 and 4 say.
local BROADCASTS = {
  [0] = "one ring",
  "one ring, modified",
  "two rings",
  "two rings, modified",
  "long",
  "long, modified",
}

--- The key, what it sets, and the names of its values.
---@type { [1]: string, [2]: string, [3]: table<integer, string>? }[]
local SETTINGS = {
  { "n", "order of the matrix" },
  { "nb", "block size" },
  { "pmap", "order of the ranks", { [0] = "row-major", "column-major" } },
  { "grids", "process rows x columns" },
  { "threshold", "limit of the scaled residual" },
  { "pfact", "factorization of the narrowest panels", FACTORIZATIONS },
  { "nbmin", "width at which recursion stops" },
  { "ndiv", "parts a panel is split into" },
  { "rfact", "recursive factorization", FACTORIZATIONS },
  { "bcast", "panel broadcast", BROADCASTS },
  { "depth", "panels of look-ahead" },
  { "swap", "row swapping", { [0] = "binary exchange", "spread and roll", "mixed" } },
  { "swap_threshold", "columns above which a mixed swap rolls" },
  { "l1", "storage of the panel's triangle", STORAGE },
  { "u", "storage of the row panel", STORAGE },
  { "equil", "equilibration before the roll", { [0] = "no", "yes" } },
  { "align", "alignment, in doubles" },
}

---@param dat HplDat
---@param machine Machine
---@param from? string the folder of a tune, for its rate
---@param ptrans? FurtherPtrans given for an input of hpcc
---@return table document
function inspect_dat.document(dat, machine, from, ptrans)
  local needs = dat_needs(dat, machine, ptrans)
  local assumed, rate_warning = rate.assume(machine, from)
  return tables.merge(dat, {
    kind = "hpl.dat",
    valid = true,
    program = ptrans and "hpcc" or "hpl",
    output_file = ptrans and HPCC_OUTPUT or dat.output_file,
    ptrans_n = needs.ptrans_n,
    tests = needs.tests,
    ranks = needs.ranks,
    memory_bytes = needs.memory_bytes,
    largest_n = needs.largest_n or json.null,
    time = { seconds = needs.flops / assumed.gflops / 1e9, basis = "predicted", rate = assumed },
    warnings = tables.join(dat.warnings, dat_advice(dat, needs, machine), { rate_warning }),
  })
end

---@param setting number|table
---@param names? table<integer, string>
---@return string
local function describe(setting, names)
  local words = {}
  for index, value in ipairs(type(setting) == "table" and setting or { setting }) do
    if type(value) == "table" then
      words[index] = table.concat(value, " x ")
    else
      words[index] = names and ("%d (%s)"):format(value, names[value]) or tostring(value)
    end
  end
  return table.concat(words, ", ")
end

---@param document table
---@return string[] lines
function inspect_dat.lines(document)
  local is_hpcc = document.program == "hpcc"
  local lines = { (is_hpcc and "hpcc's input: " or "HPL.dat: ") .. document.title, "" }
  for _, setting in ipairs(SETTINGS) do
    local key, meaning, names = setting[1], setting[2], setting[3]
    lines[#lines + 1] = ("  %-15s %-39s %s"):format(
      key:upper(),
      meaning,
      describe(document[key], names)
    )
  end
  local time = document.time
  local output = is_hpcc and document.output_file .. ", to which hpcc appends"
    or DEVICES[document.device]
    or document.output_file .. ", which HPL overwrites"
  local largest = document.ptrans_n and ("PTRANS at N = %d (line 34)"):format(document.ptrans_n)
  return tables.join(lines, {
    "",
    "Output  " .. output,
    "Tests   " .. document.tests,
    "Ranks   " .. document.ranks,
    ("Memory  %s over all ranks, for %s"):format(
      text.bytes(document.memory_bytes),
      largest or "netlib HPL"
    ),
    ("Time    %s on %s, predicted at %s GFLOP/s"):format(
      text.run_time(time.seconds),
      time.rate.nodes and text.counted(time.rate.nodes, "node") or "this machine",
      text.figure(time.rate.gflops)
    ),
    ("        (%s)"):format(time.rate.source),
    is_hpcc and "        hpcc's other benchmarks come on top" or nil,
  })
end

return inspect_dat
