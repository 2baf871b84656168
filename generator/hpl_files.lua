-- HPL.dat and the script that runs it. Trials run the very same two files that are emitted.
local environment = require("generator.environment")
local files = require("support.files")
local tables = require("support.tables")
local template = require("generator.template")
local text = require("support.text")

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

--- How a binary is started.
---@class Launch
---@field launcher string[]
---@field ranks {cpus: integer[]}[]
---@field binary? string absolute; without it, the xhpl beside the script
---@field env table<string, string>
---@field preloads? string[] libraries: absolute paths, or "./NAME" beside the script

--- LD_PRELOAD splits at spaces and has no quoting, so a library with one in its path is named
--- alone, and found through LD_LIBRARY_PATH.
---@param libraries string[]
---@return {names: string[], folders: string[], beside: string[]}
local function preloading(libraries)
  local plan = { names = {}, folders = {}, beside = {} }
  for index, path in ipairs(libraries) do
    local has_space = path:find(" ", 1, true)
    plan.names[index] = has_space and files.basename(path) or path
    plan.folders[#plan.folders + 1] = has_space and files.dirname(path) or nil
    plan.beside[#plan.beside + 1] = path:sub(1, 1) == "." and path or nil
  end
  return plan
end

---@param launch Launch
---@return string
function hpl_files.script(launch)
  return template.render("hpl/run-hpl.sh.in", {
    quote = text.shell_quote,
    launcher = table.concat(tables.map(launch.launcher, text.shell_quote), " "),
    binary = launch.binary or false,
    cleared_prefixes = environment.cleared_prefixes,
    libraries = launch.preloads or {},
    preload = preloading(launch.preloads or {}),
    variables = tables.map(tables.keys(launch.env), function(name)
      return { name = name, value = launch.env[name] }
    end),
    ranks = tables.map(launch.ranks, function(rank)
      local cpus = rank.cpus
      return { cpus = text.cpu_list(cpus), threads = #cpus, places = environment.places(cpus) }
    end),
  })
end

return hpl_files
