-- This has moved.
return require("support.userfile.watchdog")
