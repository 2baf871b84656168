-- Finds the programs that build and start kernels.
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")
local tables = require("support.tables")

local toolchain = {}

---@class Tool
---@field name string
---@field argv string[]
---@field version string the first line of its --version

---@class Wanted
---@field variable? string names another program, perhaps with options
---@field default string
---@field what string
---@field debian string

---@type table<string, Wanted>
local WANTED = {
  cc = { variable = "CC", default = "cc", what = "C compiler", debian = "gcc" },
  mpicc = {
    variable = "MPICC",
    default = "mpicc",
    what = "MPI compiler",
    debian = "libopenmpi-dev",
  },
  mpirun = {
    variable = "MPIRUN",
    default = "mpirun",
    what = "MPI launcher",
    debian = "openmpi-bin",
  },
  taskset = { default = "taskset", what = "program", debian = "util-linux" },
}

---@param command string
---@return Tool? tool
---@return string? cause
local function probe(command)
  local argv = { command }
  if not files.which(command) then
    argv = {}
    for word in command:gmatch("%S+") do
      argv[#argv + 1] = word
    end
  end
  if not (argv[1] and files.which(argv[1])) then
    return nil, "was not found"
  end
  argv[1] = argv[1]:find("/") and files.absolute(argv[1]) or argv[1]
  local query = { argv = tables.join(argv, { "--version" }), env = { LC_ALL = "C" }, timeout = 20 }
  local outcome = host.run({ query })[1]
  if outcome.status == "interrupted" then
    failure.interrupted("interrupted")
  elseif outcome.code ~= 0 then
    return nil, ("does not work (%s)"):format(outcome.stderr:match("%w[^\n]*") or outcome.status)
  end
  return { name = files.basename(argv[1]), argv = argv, version = outcome.stdout:match("[^\n]*") }
end

--- A missing tool is a failure that names the package to install.
---@param role "cc"|"mpicc"|"mpirun"|"taskset"
---@return Tool
function toolchain.find(role)
  local wanted = WANTED[role]
  local chosen = wanted.variable and os.getenv(wanted.variable) or ""
  local command = chosen ~= "" and chosen or wanted.default
  local tool, cause = probe(command)
  local remedy = wanted.variable and ", or name another in " .. wanted.variable or ""
  local format = "the %s %s %s; install it (Debian: %s)%s"
  return tool or failure.usage(format, wanted.what, command, cause, wanted.debian, remedy)
end

--- The default C compiler, then the others that are installed, unless CC has made the choice.
---@return Tool[]
function toolchain.compilers()
  local compilers = { toolchain.find("cc") }
  if (os.getenv("CC") or "") == "" then
    compilers = tables.join(compilers, tables.map({ "gcc", "clang" }, probe))
  end
  return tables.distinct(compilers, function(compiler)
    return (compiler.version:gsub("^g?cc ", ""))
  end)
end

return toolchain
