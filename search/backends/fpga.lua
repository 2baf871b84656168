-- FPGAs, through Intel's and Xilinx's OpenCL compilers. The work is done in fpga/.
local tables = require("support.tables")

local SHARED = {
  declaration = "fpga",
  parts = {
    inspect = "search.backends.fpga.inspect",
    plan = "search.backends.fpga.plan",
    report = "search.backends.fpga.report",
    reproduce = "search.backends.fpga.reproduce",
  },
}

---@type Backend[]
return {
  tables.merge(SHARED, { name = "intel-fpga", order = 80, title = "Intel FPGA" }),
  tables.merge(SHARED, { name = "xilinx-fpga", order = 90, title = "Xilinx FPGA" }),
}
