-- Stands in for aoc and v++: lua5.4 stand_in_compiler.lua HOME NAME ARGUMENT...
-- It yields PoCL program binaries, and reports in the vendors' forms. HOME holds opencl_binary, and
-- gets a line in calls.txt for each build: its stage, its arguments and its kernel's name.
--
-- These variables are patterns for that line. A build that matches one:
--   STAND_IN_FAILS      fails
--   STAND_IN_HANGS      writes half a binary, and never ends
--   STAND_IN_FOREIGN    yields a binary that PoCL refuses, as it would a real one
--   STAND_IN_WRONG      yields a binary that computes nothing
--   STAND_IN_HUGE       is estimated at more DSPs than any board has
local home, name = arg[1], arg[2]
local words = table.concat(arg, " ", 3)
local samples = dofile((arg[0]:gsub("[^/]*$", "synthesis_samples.lua", 1)))

local function read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

local function write(path, text, mode)
  assert(os.execute(("mkdir -p '%s'"):format(path:match("(.*)/"))))
  local file <close> = assert(io.open(path, mode or "wb"))
  file:write(text)
end

if words:find("^%-%-?version$") then
  print(name == "aoc" and "Stand-in Compiler\nVersion 21.2.0" or "\n****** v++ v2020.2 (stand-in)")
  return
end

local output = words:match("%-o (%S+)")
local source = read(words:match("%S+%.cl") or words:match("%S+$"))
local is_final = output:find("%.aocx$") or output:find("%.xclbin$")
local stage = is_final and "hardware" or "report"
local line = ("%s %s %s"):format(stage, words, source:match("KERNEL void ([%w_]+)") or "")
write(home .. "/calls.txt", line .. "\n", "ab")

local function is_told(variable)
  return line:find(os.getenv("STAND_IN_" .. variable) or "^$")
end

if is_told("FAILS") then
  print("Fitting...\nError: the stand-in cannot route this design")
  os.exit(1)
elseif is_told("HANGS") then
  write(output, "half a binary")
  print("Placing, for ever")
  io.stdout:flush()
  os.execute("sleep 1000")
end

--- Timing closes at 310 MHz, and a little higher with each seed or a placer other than the default.
local function achieved_mhz()
  local asked = tonumber(words:match("clock=(%d+)") or words:match("frequency (%d+)") or 300)
  local seed = tonumber(words:match("seed=(%d+)") or words:find("DIRECTIVE=[^D]") and 2 or 1)
  return math.min(asked, 300 + 10 * seed)
end

local figures = { logic = 240000, registers = 50000, ram_blocks = 2700, dsp = 1080 }
if is_final or name == "v++" then
  figures =
    { logic = name == "aoc" and 160000 or 9000, registers = 5000, ram_blocks = 340, dsp = 77 }
end
figures.fmax_mhz = is_final and achieved_mhz() or 411
figures.dsp, figures.version = is_told("HUGE") and 20000 or figures.dsp, 2019.2
figures.kernel = line:match("%S*$")

if not is_final or is_told("FOREIGN") then
  write(output, source)
else
  local emptied = source:gsub("(KERNEL void [^{]*{)", "%1 return;")
  write(output .. ".cl", is_told("WRONG") and emptied or source)
  assert(os.execute(("'%s/opencl_binary' %s.cl %s"):format(home, output, output)))
end

local stem, reports = output:match("(.*)%."), words:match("%-%-report_dir (%S+)")
if name == "aoc" and is_final then
  write(stem .. "/acl_quartus_report.txt", samples.quartus_report(figures))
elseif name == "aoc" then
  write(stem .. "/reports/lib/json/summary.json", samples.summary(figures))
elseif is_final then
  write(output .. ".info", samples.xclbin_info(figures))
  write(reports .. "/link/imp/impl_1_kernel_util_routed.rpt", samples.kernel_util(figures))
else
  write(reports .. "/k/system_estimate_k.xtxt", samples.system_estimate(figures))
end
