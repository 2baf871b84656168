-- This has moved.
return require("search.benchmarks.hpcc")
