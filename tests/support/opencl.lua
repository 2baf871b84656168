-- OpenCL as the executable meets it. hpcc.lua runs single kernels, also under Oclgrind.
local cli = require("tests.support.cli")
local files = require("support.files")
local hpcc = require("tests.support.hpcc")

local opencl = {}

--- For all specs' commands, so that PoCL builds a kernel once.
opencl.env = { POCL_CACHE_DIR = hpcc.pocl_cache }

--- Why OpenCL specs cannot run, or nil. `tool` is a program that they need as well.
function opencl.missing(tool)
  local _, cause = hpcc.device()
  return cause or tool and not files.which(tool) and tool .. " is not installed" or nil
end

--- The path of a library to preload, built from vendor_runtime.c.
function opencl.vendor_runtime()
  local path, source = cli.scratch() .. "/runtime.so", "tests/support/vendor_runtime.c"
  cli.succeed({ "cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-ldl", "-o", path })
  return path
end

--- An environment whose only driver is built from this C source; without one, it has no driver.
function opencl.env_with_driver(source)
  local folder = cli.scratch()
  if source then
    files.write(folder .. "/driver.c", source)
    files.write(folder .. "/driver.icd", folder .. "/driver.so\n")
    local build = { "cc", "-shared", "-fPIC", "driver.c", "-o", "driver.so" }
    cli.succeed(build, { cwd = folder })
  end
  return { OCL_ICD_VENDORS = folder, OCL_ICD_FILENAMES = false }
end

return opencl
