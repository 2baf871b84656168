-- What a command says to the user. Messages quote anyone's files, whose control characters must not
-- reach the terminal.
local json = require("support.json")
local secrets = require("support.secrets")
local text = require("support.text")

local console = {}

--- On standard error, after whatever has been printed.
---@param message string of any number of lines
function console.note(message)
  io.stdout:flush()
  io.stderr:write("flopsmith: ", (secrets.hide(message):gsub("[^\n\t]+", text.printable)), "\n")
end

---@param warnings string[] each gets one line
function console.warn(warnings)
  for _, warning in ipairs(warnings) do
    console.note("warning: " .. text.printable(secrets.hide(warning)))
  end
end

--- The answer to --json.
---@param document table
function console.json(document)
  io.stdout:write(json.encode(document, { indent = true }), "\n")
end

return console
