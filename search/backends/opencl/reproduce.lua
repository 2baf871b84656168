-- OpenCL's part of `reproduce`: a winner runs only on a device with the name of the tune's.
local devices = require("search.machine.devices")
local tables = require("support.tables")

---@type ReproducePart
return {
  configure = function(command)
    command:option("--device", "Which of several OpenCL devices of the same name."):argname("N")
  end,
  device = function(row, platform, args)
    local list = (platform.cluster.kinds[1] or {}).devices or devices.list()
    local device = args.device and devices.choose(args.device, list, "there is no OpenCL device")
      or tables.named(list, row.device)
    if not (device and device.name == row.device) then
      local other = device and "not " .. device.name or "which is not here"
      return nil, ("it was measured on %s, %s"):format(row.device, other)
    end
    return device
  end,
}
