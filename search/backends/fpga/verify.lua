return require("search.backends.fpga.host_program")
