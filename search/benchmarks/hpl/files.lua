-- The former name of these functions.
local hpl_dat = require("search.benchmarks.hpl.dat")
local hpl_script = require("search.benchmarks.hpl.launch.script")

return {
  defaults = hpl_dat.defaults,
  dat = hpl_dat.render,
  ptrans_lines = hpl_dat.ptrans_lines,
  script = hpl_script.render,
}
