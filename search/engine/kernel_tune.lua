return require("search.engine.kernel_benchmark")
