-- The former name of this module.
return require("search.benchmarks.hpl.launch.script")
