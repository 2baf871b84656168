-- Writes the folder of an FPGA design.
local Folder = require("results.folder")
local design_file = require("search.backends.fpga.design_file")
local failure = require("support.failure")
local files = require("support.files")
local tables = require("support.tables")
local text = require("support.text")

---@class FpgaProject
---@field files table<string, string> texts by name
---@field folder string where it goes without --out
---@field row Row its prediction

--- What only some designs have, and would mislead the tools or the user of another.
local OCCASIONAL = { "link.ini", "xrt.ini", "routing.txt", "emulator-links.sh" }

--- design.json is all that says what a bitstream holds, so it must not become another design's.
--- That goes for one that is still being built, too.
---@param folder string
---@param project FpgaProject
local function refuse_other_bitstream(folder, project)
  local is_same = files.read(folder .. "/design.json") == project.files["design.json"]
  local names = not is_same and files.kind(folder) == "directory" and files.list(folder) or {}
  for _, name in ipairs(names) do
    if design_file.backend_of(name) then
      local format =
        "%s holds the bitstream %s, whose design.json differs; name another folder with --out"
      failure.usage(format, folder, name)
    end
  end
  if tables.index(names, "hardware") then
    local format = "%s/hardware is a synthesis, perhaps still running, whose design.json differs; "
      .. "remove it, or name another folder with --out"
    failure.usage(format, folder)
  end
end

--- No journal says here whether they were edited, so they are kept.
---@param folder string
---@param project FpgaProject
local function set_aside_other_design(folder, project)
  local record = files.read(folder .. "/design.json")
  if not record or record == project.files["design.json"] then
    return
  end
  local earlier = design_file.read(folder)
  for _, name in ipairs(tables.join(OCCASIONAL, { earlier and earlier.benchmark .. ".cl" })) do
    if not project.files[name] and tables.index(files.list(folder), name) then
      Folder.keep_earlier(folder .. "/" .. name)
    end
  end
end

---@param project FpgaProject
---@param out? string
---@return string folder
---@return string command that synthesizes it
return function(project, out)
  local folder = out or project.folder
  refuse_other_bitstream(folder, project)
  set_aside_other_design(folder, project)
  for _, name in ipairs(tables.keys(project.files)) do
    Folder.save(folder, name, project.files[name], name:find("%.sh$") and "777" or nil)
  end
  return folder, ("make -C %s hardware"):format(text.shell_quote(folder))
end
