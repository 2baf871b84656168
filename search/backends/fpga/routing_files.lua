-- The files that say how the cards of a design are cabled.
local template = require("generator.template")

local fpga_routing = {}

--- runtime/fpga/cables.c reads it.
fpga_routing.FILE = "routing.txt"

---@param routing Routing
---@return table<string, string> texts by file name
function fpga_routing.files(routing)
  return {
    [fpga_routing.FILE] = template.render("fpga/routing.txt.in", routing),
    ["emulator-links.sh"] = template.render("fpga/emulator-links.sh.in", {}),
  }
end

return fpga_routing
