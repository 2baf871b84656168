-- Whether a tune's files are still there, and they and today's templates give the journal's hashes.
local files = require("support.files")
local host = require("host")
local tables = require("support.tables")

local checks = {}

---@class FileCheck
---@field file string relative to the folder
---@field state "intact"|"edited"|"missing"
---@field regenerated? "same"|"different"
---@field is_program? boolean

---@class WantedFile
---@field file string
---@field sha256? string where a row has it
---@field text? string as it is generated today
---@field kind? RosterKind
---@field is_program? boolean a binary, or the script that starts one

--- The journal does not say which kind of node a file was written for, so each may have the last.
---@param tuned Tuned
---@param wanted WantedFile
---@return string[]
local function recorded_hashes(tuned, wanted)
  local all = tables.field(tuned.journal:select({ type = "file", name = wanted.file }), "sha256")
  local count = wanted.kind and #tuned.kinds or 1
  return wanted.sha256 and { wanted.sha256 }
    or table.move(all, math.max(#all - count + 1, 1), #all, 1, {})
end

--- Files that the tune did not write are left out.
---@param tuned Tuned
---@param list WantedFile[]
---@return FileCheck[]
function checks.of(tuned, list)
  return tables.map(list, function(wanted)
    local hashes, subfolder = recorded_hashes(tuned, wanted), wanted.kind and wanted.kind.folder
    local name = (subfolder and subfolder .. "/" or "") .. wanted.file
    local path = tuned.path .. "/" .. name
    local bytes = files.kind(path) == "file" and files.read(path) or nil
    local is_same = wanted.text and tables.index(hashes, host.sha256(wanted.text))
    return hashes[1]
      and {
        file = name,
        state = not bytes and "missing"
          or tables.index(hashes, host.sha256(bytes or "")) and "intact"
          or "edited",
        is_program = wanted.is_program,
        regenerated = wanted.text and (is_same and "same" or "different"),
      }
  end)
end

return checks
