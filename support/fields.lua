-- This has moved.
return require("support.userfile.fields")
