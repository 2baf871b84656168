-- The former name of this function.
return require("search.benchmarks.hpl.dat").emitted
