-- Whether what would run today is still the problem that a row's figure is of.
local emitted_dat = require("results.emitted_dat")
local files = require("support.files")
local hpl_dat = require("search.benchmarks.hpl.dat")
local tables = require("support.tables")

local problem = {}

local DAT_BYTES = 1 << 20

---@param before table<string, any>
---@param now table<string, any>
---@return string[] such as "n was 1000, and is 50"
local function differences(before, now)
  return tables.map(tables.keys(tables.merge(before, now)), function(name)
    return before[name] ~= now[name]
        and ("%s was %s, and is %s"):format(name, before[name] or "unset", now[name] or "unset")
      or nil
  end)
end

--- All that HPL does by a file, apart from where it prints.
---@param dat HplDat
---@return table<string, any>
local function settings_of(dat)
  local more = { threshold = dat.threshold, ["the number of tests"] = hpl_dat.count(dat) }
  return tables.merge(hpl_dat.test(dat, 1), more, { bcast = dat.bcast_written[1] })
end

--- How the folder's HPL.dat differs from that of the row. A folder need not have one.
---@param tuned Tuned
---@param emitted Row
---@return string?
function problem.of_hpl(tuned, emitted)
  local path = tuned.path .. "/HPL.dat"
  if files.kind(path) ~= "file" then
    return nil
  end
  local found, cause = files.read(path, DAT_BYTES)
  local dat, recorded = nil, hpl_dat.parse(emitted_dat(emitted, tuned.document.machine))
  if found then
    dat, cause = hpl_dat.parse(found)
  end
  local changes = dat and differences(recorded and settings_of(recorded) or {}, settings_of(dat))
    or { cause }
  return changes[1] and "HPL.dat is not the tune's: " .. table.concat(changes, "; ")
end

--- Without the folders of the benchmark files, which differ from clone to clone, or their quotes.
---@param command? string
---@param paths string[]
---@return string?
local function anywhere(command, paths)
  command = command and command:gsub("['\\]", "")
  for _, folder in ipairs(tables.ranked(tables.map(paths, files.dirname), string.len)) do
    local pattern = folder:gsub("['\\]", ""):gsub("%W", "%%%0") .. "%f[/]"
    command = command and command:gsub(pattern, ".")
  end
  return command
end

---@param winner Winner
---@return boolean
local function was_size_pinned(winner)
  return tables.find(winner.origin.command or {}, function(word)
    return word:lower():find("%f[%w_]n%s*=")
  end) ~= nil
end

--- How a user's benchmark differs from that of its row. Older rows have no `problem`.
---@param winner Winner
---@param path string of today's file
---@param now {unit: string, better: string, sizes: any[]?, command: string?, problem: table?}
---@return string?
function problem.of_file(winner, path, now)
  local row, paths = winner.rows[1], tables.join({ path }, winner.origin.files or {})
  local function facts(of, n)
    local own = { n = n, unit = of.unit, better = of.better, command = anywhere(of.command, paths) }
    return tables.merge(row.problem and of.problem or {}, own)
  end
  local n, sizes = row.config.n, now.sizes or {}
  local is_same_size = tables.index(sizes, n) or sizes[1] and n and was_size_pinned(winner)
  local changes = differences(facts(row, n), facts(now, is_same_size and n or sizes[1]))
  return changes[1] and "its problem is not the tune's: " .. table.concat(changes, "; ")
end

return problem
