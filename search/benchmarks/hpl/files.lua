-- HPL.dat and the script that runs it. Trials run the very same two files that are emitted.
local hpl_script = require("search.benchmarks.hpl.script")
local tables = require("support.tables")
local template = require("generator.template")

local hpl_files = {}

--- Netlib's suggested starting point.
hpl_files.defaults = {
  pmap = 0,
  pfact = 1,
  nbmin = 4,
  ndiv = 2,
  rfact = 2,
  bcast = 1,
  depth = 1,
  swap = 2,
  swap_threshold = 64,
  l1 = 0,
  u = 0,
  equil = 1,
  align = 8,
}

--- The options of which one file may hold several values. P and Q go in pairs.
hpl_files.lists = { "n", "nb", "p", "q", "pfact", "nbmin", "ndiv", "rfact", "bcast", "depth" }

local TITLE_BYTES = 200 -- HPL takes the rest of a longer line for the next one

---@param line string
---@return string
local function title_line(line)
  line = line:gsub("%c", " ")
  return #line <= TITLE_BYTES and line or line:sub(1, 60) .. "..." .. line:sub(63 - TITLE_BYTES)
end

---@param options table n, nb, p, q and any others; those in hpl_files.lists may be lists
---@param title string
---@param subtitle? string
---@return string
function hpl_files.dat(options, title, subtitle)
  local values = tables.merge(hpl_files.defaults, options)
  for _, name in ipairs(hpl_files.lists) do
    values[name] = type(values[name]) == "table" and values[name] or { values[name] }
  end
  values.title, values.subtitle = title_line(title), title_line(subtitle or "One node")
  return template.render("hpl/HPL.dat.in", values)
end

--- What hpccinf.txt has after the lines of HPL.dat.
---@param block? integer one more NB for PTRANS
---@return string
function hpl_files.ptrans_lines(block)
  local format = "-- PTRANS --\n0 extra sizes\n0\n%d extra block sizes\n%d\n"
  return format:format(block and 1 or 0, block or 0)
end

hpl_files.script = hpl_script.render

return hpl_files
