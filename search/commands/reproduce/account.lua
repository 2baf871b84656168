-- What one winner runs besides Flopsmith's own programs, and how that differs from the tune.
local secrets = require("support.secrets")
local tables = require("support.tables")

---@class Account
---@field origin Provenance of the tune
---@field ran {what: string, name: string}[]
---@field changed string[] paths
---@field remarks string[]
local Account = {}
Account.__index = Account

---@param winner Winner
---@return Account
function Account.new(winner)
  return setmetatable({ origin = winner.origin, ran = {}, changed = {}, remarks = {} }, Account)
end

---@param format string
---@param ... any
function Account:remark(format, ...)
  table.insert(self.remarks, format:format(...))
end

---@param what string such as "binary"
---@param name? string its path; without one, nothing is added
---@param recorded? string the hash that the tune had
---@param now? string
function Account:add(what, name, recorded, now)
  name = name and secrets.hide(name)
  if not name or tables.named(self.ran, name) then
    return
  end
  table.insert(self.ran, { what = what, name = name })
  if recorded and recorded ~= now then
    table.insert(self.changed, name)
    local is_source = what == "benchmark file"
    local format = is_source and "%s or its files have changed since the tune"
      or "%s is not the %s that was tuned"
    self:remark(format, name, what)
  end
end

---@return table fields of a Finding
function Account:fields()
  return {
    ran = self.ran,
    changed = self.changed[1] and self.changed,
    remarks = self.remarks[1] and tables.distinct(self.remarks),
  }
end

return Account
