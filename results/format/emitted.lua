-- Reads the fields of HPL's emitted row that some stored folders have in an earlier form.
local files = require("support.files")
local tables = require("support.tables")

local emitted = {}

local LARGEST_SCRIPT = 64 << 20
local MEASURED = { "value", "unit", "basis", "verified", "residual", "seconds" }

--- A row without the list has at most one full run, which passed and gave the row its figures.
---@param row Row|{}
---@return Confirmation[] # Copies, which the caller may change.
function emitted.confirmations(row)
  if row.confirmations or row.basis ~= "measured" then
    return tables.map(row.confirmations or {}, tables.merge)
  end
  local measured = {}
  for _, name in ipairs(MEASURED) do
    measured[name] = row[name]
  end
  return { { status = "ok", log = "confirm.log", config = row.config, measured = measured } }
end

--- Where a row has no launch, only the folder's script says which kernels BLIS was given.
---@param row Row
---@param folder string
---@return {binary: string?, env: table<string, string>, preloads: string[]?}
function emitted.launch(row, folder)
  local script = files.read(folder .. "/run-hpl.sh", LARGEST_SCRIPT) or ""
  local env = { BLIS_ARCH_TYPE = script:match("BLIS_ARCH_TYPE=(%d+)") }
  return row.launch or { binary = row.binary:match("^/.*"), env = env }
end

return emitted
