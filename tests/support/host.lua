-- Gives plain Lua the modules that the executable has built in.
local build = os.getenv("FLOPSMITH_BUILD") or "build"
package.preload.host = assert(package.loadlib(build .. "/tests/host.so", "luaopen_host"))

local host = require("host")
local files = require("support.files")
host.share_dir = files.absolute(build .. "/share/flopsmith")
host.lib_dir = files.absolute(build .. "/lib/flopsmith")

return files.absolute(build)
