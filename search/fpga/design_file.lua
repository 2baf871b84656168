-- design.json, which says what a binary holds, since the binary itself does not.
local failure = require("support.failure")
local files = require("support.files")
local json = require("support.json")

local design_file = {}

---@class DesignFile
---@field path string
---@field benchmark string
---@field board string
---@field nodes? integer
---@field config Config
---@field fmax_mhz? number that was asked for
---@field seed? integer

local MOST_BYTES = 1 << 20

---@param folder string
---@return DesignFile? file
---@return string? damage where there is a file, but it cannot be used
function design_file.read(folder)
  local path = folder .. "/design.json"
  if not files.kind(path) then
    return nil
  end
  local text, cause = files.read(path, MOST_BYTES)
  local file
  if text then
    file, cause = json.decode(text)
  end
  local is_named = type(file) == "table" and type(file.benchmark) == "string"
  if not (is_named and type(file.board) == "string" and type(file.config) == "table") then
    return nil, ("%s is damaged: %s"):format(path, cause or "it needs benchmark, board and config")
  end
  file.path = path
  return file
end

--- That of a project's binary, which lies beside it or in the folder of its stage.
---@param bitstream string path
---@return DesignFile?
function design_file.beside(bitstream)
  local folder = files.dirname(files.absolute(bitstream))
  local file, damage = design_file.read(folder)
  local stage = files.basename(folder)
  if not (file or damage) and (stage == "emulation" or stage == "hardware") then
    file, damage = design_file.read(files.dirname(folder))
  end
  return damage and failure.usage("%s", damage) or file
end

--- The back end that a bitstream's name implies.
---@param bitstream string path
---@return string?
function design_file.backend_of(bitstream)
  return ({ aocx = "intel-fpga", xclbin = "xilinx-fpga" })[bitstream:lower():match("%.(%a+)$")]
end

return design_file
