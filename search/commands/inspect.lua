-- flopsmith inspect: explains an HPL.dat, an HPL log or a synthesis report, told apart by content.
local console = require("support.console")
local detect = require("search.machine.detect")
local failure = require("support.failure")
local files = require("support.files")
local hpl_dat = require("search.benchmarks.hpl.dat")
local hpl_log = require("search.benchmarks.hpl.log")
local hpcc_input = require("search.benchmarks.hpl.inspect.hpcc_input")
local inspect_dat = require("search.benchmarks.hpl.inspect.dat")
local inspect_log = require("search.benchmarks.hpl.inspect.log")
local inspect_synthesis = require("search.backends.fpga.inspect")
local synthesis_report = require("search.backends.fpga.reports.report")
local text = require("support.text")

local READER = {
  command = "inspect",
  most_mib = 32,
  for_folder = "name an HPL.dat, an HPL log or a synthesis report in it",
}

--- Whether a refused text was meant as an HPL.dat: it has HPL's title, or opens with numbers.
---@param content string
---@return boolean
local function resembles_dat(content)
  local opening = content:sub(1, 1024)
  local _, numbered = opening:gsub("\n[ \t]*%d+%f[%s\0]", "")
  return numbered >= 3 or opening:lower():find("benchmark input file", 1, true) ~= nil
end

--- A job's output may open with the HPL.dat that it ran, and an HPL.dat may end with pasted rows.
---@param log HplLog
---@param dat? HplDat
---@param content string
---@return boolean
local function is_log(log, dat, content)
  if not log.recognized or content:find("^\127ELF") then -- An xhpl holds the lines that it prints.
    return false
  elseif next(log.parameters) or log.errors[1] or log.hpcc then
    return true
  end
  return not dat and (#log.results > 0 or not resembles_dat(content))
end

---@param args table
---@param kind string of the file, in words
local function refuse_from(args, kind)
  if args.from then
    failure.usage("--from predicts the time of an HPL.dat, but %s is %s", args.file, kind)
  end
end

---@param args table
---@param document table
---@param lines string[]
local function show(args, document, lines)
  if args.json then
    console.json(document)
  else
    for _, line in ipairs(lines) do
      io.stdout:write(text.printable(line), "\n")
    end
  end
  console.warn(document.warnings)
end

---@param args table
---@param content string
---@param cause? string why it is not a valid HPL.dat
local function refuse(args, content, cause)
  if not resembles_dat(content) then
    local format = "%s is neither an HPL log nor an HPL.dat (read as the latter, %s), nor a "
      .. "synthesis report of aoc or v++ in a known format"
    failure.usage(format, args.file, cause)
  end
  show(args, { kind = "hpl.dat", valid = false, error = cause, warnings = {} }, {})
  failure.usage("%s %s", args.file, cause)
end

---@type CliCommand
return {
  summary = "Explain an HPL.dat, an HPL log or an FPGA synthesis report, with warnings.",
  examples = [[
flopsmith inspect HPL.dat                     its values, memory, ranks and time here
flopsmith inspect HPL.dat --from tuned/node1  its time at the rate that a tune measured
flopsmith inspect hpccoutf.txt --json         the rows of a log, and which passed
flopsmith inspect acl_quartus_report.txt      the clock and resources of an FPGA design]],
  configure = function(command)
    command:argument("file", "An HPL.dat, the output of HPL or hpcc, or a report of aoc or v++.")
    command
      :option("--from", "A tune's folder, whose rate predicts an HPL.dat's time.")
      :argname("DIR")
  end,
  run = function(args)
    local content = files.read_input(args.file, READER)
    local log = hpl_log.parse(content)
    local dat, cause = hpl_dat.parse(content)
    if is_log(log, dat, content) then
      refuse_from(args, "a log")
      show(args, inspect_log.document(log), inspect_log.lines(log))
    elseif dat then
      local ptrans = hpcc_input(dat, content, files.basename(args.file))
      local document = inspect_dat.document(dat, detect(), args.from, ptrans)
      show(args, document, inspect_dat.lines(document))
    else
      local report, damage = synthesis_report.parse(content)
      if report then
        refuse_from(args, "a synthesis report")
        show(args, inspect_synthesis.document(report), inspect_synthesis.lines(report))
      elseif damage then
        failure.usage("%s %s", args.file, text.printable(damage))
      else
        refuse(args, content, cause)
      end
    end
  end,
}
