-- The settings of Linux and its libraries that bear on a figure.
local files = require("support.files")
local host = require("host")
local json = require("support.json")
local programs = require("support.programs")
local tables = require("support.tables")

local system = {}

--- Each is absent where the system does not say.
---@class System
---@field kernel? string
---@field distribution? string
---@field microcode? string
---@field firmware? string the BIOS version
---@field governor? string those of the usable CPUs, such as "performance,powersave"
---@field preference? string the driver's bias towards energy or performance, likewise
---@field boost? "on"|"off"
---@field smt? string
---@field huge_pages? string the policy for transparent ones
---@field other_load? number tasks of others that keep a CPU busy
---@field blas_kernels? table<string, string> by library, those that it picks by itself

local CPUS = "/sys/devices/system/cpu"

---@param path string
---@param pattern? string by default, the first line
---@return string?
local function read(path, pattern)
  return ("\n" .. (files.read(path) or "")):match(pattern or "^\n([^\n]+)")
end

---@param root string
---@param cpus integer[]
---@param name string
---@return string?
local function clock_setting(root, cpus, name)
  local values = tables.distinct(tables.map(cpus, function(cpu)
    return read(("%s%s/cpu%d/cpufreq/%s"):format(root, CPUS, cpu, name))
  end))
  table.sort(values)
  return values[1] and table.concat(values, ",")
end

---@param root string
---@return "on"|"off"?
local function boost(root)
  return ({ ["1"] = "on", ["0"] = "off" })[read(root .. CPUS .. "/cpufreq/boost")]
    or ({ ["0"] = "on", ["1"] = "off" })[read(root .. CPUS .. "/intel_pstate/no_turbo")]
end

--- The average alone remembers a build that has ended, and the count alone sees a passing task.
---@param root string
---@return number?
local function other_load(root)
  local average, running = (read(root .. "/proc/loadavg") or ""):match("^(%S+) %S+ %S+ (%d+)/")
  return average and math.max(math.min(tonumber(average) or 0, tonumber(running) - 1), 0)
end

---@param root string prefix of every path; "" on a running system
---@param cpus integer[]
---@return System
function system.read(root, cpus)
  return json.object({
    kernel = read(root .. "/proc/sys/kernel/osrelease"),
    distribution = read(root .. "/etc/os-release", '\nPRETTY_NAME="?([^"\n]+)'),
    microcode = read(root .. "/proc/cpuinfo", "\nmicrocode%s*:%s*(%S+)"),
    firmware = read(root .. "/sys/class/dmi/id/bios_version"),
    governor = clock_setting(root, cpus, "scaling_governor"),
    preference = clock_setting(root, cpus, "energy_performance_preference"),
    boost = boost(root),
    smt = read(root .. CPUS .. "/smt/control"),
    huge_pages = read(root .. "/sys/kernel/mm/transparent_hugepage/enabled", "%[(%a+)%]"),
    other_load = other_load(root),
  })
end

--- As the user's own programs would get them, so what chooses kernels stays in the environment.
---@return table<string, string>
function system.blas_kernels()
  local argv, kernels = { host.lib_dir .. "/blis-info", "--choices" }, json.object({})
  local outcome = programs.ask({ argv = argv, env = { OPENBLAS_NUM_THREADS = "1" } })
  for library, name in outcome.stdout:gmatch("(%S+) (%S+)\n") do
    kernels[library] = name
  end
  return kernels
end

return system
