-- HPL's part of `inspect`: it tells an HPL.dat from a log, and either from any other file.
local console = require("support.console")
local explain_dat = require("search.benchmarks.hpl.inspect.dat")
local explain_log = require("search.benchmarks.hpl.inspect.log")
local failure = require("support.failure")
local hpl_dat = require("search.benchmarks.hpl.dat")
local hpl_log = require("search.benchmarks.hpl.log")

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

---@type Inspector
return {
  kinds = { "an HPL.dat", "an HPL log" },
  options = {
    {
      name = "from",
      value = "DIR",
      help = "A tune's folder, whose rate predicts an HPL.dat's time.",
      purpose = "predicts the time of an HPL.dat",
    },
  },

  explain = function(content, args)
    local log, dat = hpl_log.parse(content), hpl_dat.parse(content)
    return is_log(log, dat, content) and explain_log(log) or dat and explain_dat(dat, content, args)
  end,

  refuse = function(content, args)
    local _, cause = hpl_dat.parse(content)
    if resembles_dat(content) then
      if args.json then
        console.json({ kind = "hpl.dat", valid = false, error = cause, warnings = {} })
      end
      failure.usage("%s %s", args.file, cause)
    end
    return ("an HPL log nor an HPL.dat (read as the latter, %s)"):format(cause)
  end,
}
