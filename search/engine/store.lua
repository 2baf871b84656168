-- What a command has found so far, for one kind of node: its journal, its folder and its notes.
local secrets = require("support.secrets")
local host = require("host")
local json = require("support.json")
local tables = require("support.tables")

---@class Store
---@field journal Journal
---@field folder? Folder Where winners are written. Only a tune has one.
---@field progress Progress
---@field fingerprint string Of the CPU, compilers, templates and timing code.
---@field peaks table<string, number> The highest FMA rates that this command has seen.
---@field private earlier_records integer Those of the journal before this command.
---@field private told table<string, true>
local Store = {}
Store.__index = Store

---@param fields {journal: Journal, folder: Folder?, progress: Progress, fingerprint: string}
---@return Store
function Store.new(fields)
  local own = { peaks = {}, told = {}, earlier_records = #fields.journal.records }
  return setmetatable(tables.merge(fields, own), Store)
end

--- The same journal, as another kind of node sees it.
---@param subfolder string Of that kind's files.
---@param fingerprint string
---@return Store
function Store:for_kind(subfolder, fingerprint)
  local folder = self.folder and self.folder:within(subfolder)
  return tables.with(self, { folder = folder, fingerprint = fingerprint, peaks = {} })
end

--- Names the conditions of a problem's trials.
---@param conditions any What they depend on, beyond the fingerprint.
---@return string
function Store:setup(conditions)
  return host.sha256(json.encode({ self.fingerprint, conditions })):sub(1, 16)
end

--- Tells the user now, and again in the report.
---@param format string
---@param ... any
function Store:note(format, ...)
  self.journal:append({ type = "note", text = secrets.hide(format:format(...)) })
  self.progress:note(format:format(...))
end

--- True only the first time that a topic comes up.
---@param topic string
---@return boolean
function Store:is_news(topic)
  local is_new = not self.told[topic]
  self.told[topic] = true
  return is_new
end

---@param goal Precision
---@param backend? Backend
---@return string
local function peak_key(goal, backend)
  local place = backend and backend.has_device and " " .. backend.name or ""
  return ("%s %s%s"):format(goal.type, goal.mode, place)
end

---@param goal Precision
---@param backend? Backend Without one, the peak is that of the CPUs.
---@return number? rate Nil until it has been timed.
function Store:peak(goal, backend)
  return self.peaks[peak_key(goal, backend)]
end

---@param goal Precision
---@param backend Backend
---@param rate number
function Store:raise_peak(goal, backend, rate)
  self.peaks[peak_key(goal, backend)] = math.max(self:peak(goal, backend) or 0, rate)
end

--- Journals what later searches may build on: the finalists, and the best with each value.
---@param group string Such as "gemm double node".
---@param found Found
function Store:keep_ranking(group, found)
  local seen, ranking = {}, {}
  for place, result in ipairs(tables.join(found.standings, found.passed)) do
    local is_kept = place <= #found.standings
    for name, value in pairs(result.config) do
      local setting = name .. "=" .. tostring(value)
      is_kept, seen[setting] = is_kept or not seen[setting], true
    end
    ranking[#ranking + 1] = is_kept and { config = result.config, value = result.value } or nil
  end
  local record = { type = "ranking", fingerprint = self.fingerprint, group = group }
  self.journal:append(tables.merge(record, { ranking = ranking }))
end

--- That ranking, with the winner first. An earlier command's may have had other pins.
---@param group string
---@return {config: Config, value: number}[]? ranking Nil unless this command has made the search.
function Store:ranking(group)
  local last =
    self.journal:last({ type = "ranking", fingerprint = self.fingerprint, group = group })
  local is_own = last and tables.index(self.journal.records, last) > self.earlier_records
  return is_own and last and last.ranking or nil
end

return Store
