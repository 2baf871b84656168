-- Generated OpenCL, built by the driver of the device that runs it.

---@type Backend
return {
  name = "opencl",
  order = 20,
  title = "OpenCL",
  declaration = "opencl",
  parts = { user = "search.backends.opencl.user", reproduce = "search.backends.opencl.reproduce" },
}
