-- The limits of synthesis, which lies outside --budget.
local quantities = require("support.quantities")

local options = {}

---@class SynthesisLimits
---@field builds integer syntheses of one benchmark in all, those of earlier calls included
---@field seconds number for one of them, without its wait in a queue
---@field jobs integer how many at once

local BUILDS, BATCH_JOBS = 6, 3

---@param args table
---@param site? Site
---@return SynthesisLimits
function options.read(args, site)
  local jobs = args.synthesis_jobs and quantities.count("--synthesis-jobs", args.synthesis_jobs, 1)
  return {
    builds = args.evaluations and quantities.count("--evaluations", args.evaluations, 1) or BUILDS,
    seconds = quantities.budget(args.synthesis_timeout or "24h", "--synthesis-timeout"),
    jobs = jobs or site and site.fpga_build and BATCH_JOBS or 1,
  }
end

return options
