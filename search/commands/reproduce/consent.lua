-- A tune's folder may be anyone's, so it is only data. Whatever would run, and is not Flopsmith's
-- own, must be named on the command line.
local all = require("search.benchmarks.catalog")
local failure = require("support.failure")
local files = require("support.files")
local sites = require("search.machine.sites")
local summary = require("results.summary")
local tables = require("support.tables")
local text = require("support.text")

local consent = {}

--- Something that a winner runs.
---@class Need
---@field option? "site"|"board"|"hpl"|"blas"|"bitstream" none for a benchmark file
---@field path string as the journal has it

--- The paths of the libraries that a winner was given.
---@param winner Winner
---@return string[]
function consent.libraries(winner)
  local row, search = winner.rows[1], winner.record.rows[1]
  local names = {}
  if winner.record.group == "hpl" then
    local others = search.other_kernels or {}
    local origins = tables.join(
      { search.kernel },
      tables.map(tables.keys(others), function(fingerprint)
        return others[fingerprint]
      end)
    )
    local updates = tables.field(tables.field(origins, "config"), "kernel")
    names =
      tables.join({ row.config.update or row.config.blas }, tables.field(origins, "blas"), updates)
  elseif row.benchmark == "gemm" then
    names = { row.config.kernel }
  end
  return tables.distinct(tables.map(names, function(name)
    return tostring(name):match("^[^/]*(/.*)")
  end))
end

--- Of the paths that an option was given, the one with that file name.
---@param given string[]
---@param path string
---@return string?
function consent.namesake(given, path)
  return given[tables.index(tables.map(given, files.basename), files.basename(path))]
end

--- The site of the last of these winners that had one.
---@param winners Winner[]
---@return string?
function consent.site(winners)
  return table.remove(tables.field(tables.field(winners, "origin"), "site"))
end

--- The journal does not say which of a tune's files was this benchmark's, so its name is a guess.
---@param winner Winner
---@return string[]
local function likely_files(winner)
  local name, paths = winner.rows[1].benchmark .. ".lua", winner.origin.files or {}
  local alike = consent.namesake(paths, name)
  return alike and { alike } or paths[1] and paths or { name }
end

--- A path as the tune's command had it. In a clone, a relative one leads to the clone's own file.
---@param winner Winner
---@param path string
---@return string
local function as_typed(winner, path)
  local typed = tables.map(winner.origin.command or {}, function(argument)
    local word = argument:gsub("^%-%-%a+=", "")
    local ending = ("/" .. word):gsub("/%./", "/")
    return path:sub(-#ending) == ending and (word:find("/") or word:find("%.")) and word or nil
  end)
  return typed[1] or path
end

---@param tuned Tuned
---@param winner Winner
---@param args table
---@return Need[] those that the command line lacks
local function unnamed(tuned, winner, args)
  local row, search, needs = winner.rows[1], winner.record.rows[1], {}
  local function need(option, path)
    table.insert(needs, { option = option, path = as_typed(winner, path) })
  end
  if all.is_fpga(row.backend) then
    local board = winner.origin.board or row.board
    if files.is_lua_path(board) and not args.board then
      need("board", board)
    end
    -- An emulator runs a bitstream as a library on this CPU.
    if row.bitstream and not consent.namesake(args.bitstream, row.bitstream) then
      need("bitstream", args.folder .. "/" .. row.bitstream)
    end
  elseif winner.record.group == "hpl" and not search.config.update and not args.hpl then
    need("hpl", search.binary)
  elseif not (tables.index(summary.ORDER, row.benchmark) or tuned.files[row.benchmark]) then
    for _, path in ipairs(likely_files(winner)) do
      need(nil, path)
    end
  end
  for _, path in ipairs(consent.libraries(winner)) do
    if not consent.namesake(tuned.libraries, path) then
      need("blas", path)
    end
  end
  return needs
end

---@param need Need
---@return string[]
local function words_of(need)
  local path = need.path:find("^%-") and "./" .. need.path or need.path
  return need.option and { "--" .. need.option, path } or { path }
end

--- The command as it was typed, and all that it lacks.
---@param tuned Tuned
---@param args table
---@param needs Need[]
---@return string
local function command_with(tuned, args, needs)
  local words = tables.join({ "flopsmith" }, args.typed)
  local benchmarks = tables.join(table.unpack(tables.map(needs, function(need)
    return not need.option and words_of(need) or nil
  end)))
  -- Naming a file would otherwise leave the built-in benchmarks out.
  local has_built_in = tables.find(tuned.winners, function(winner)
    return tables.index(summary.ORDER, winner.rows[1].benchmark)
  end)
  if benchmarks[1] and has_built_in and not args.benchmarks[1] then
    table.insert(benchmarks, 1, "all")
  end
  words = tables.join(
    words,
    benchmarks,
    table.unpack(tables.map(needs, function(need)
      return need.option and words_of(need)
    end))
  )
  return text.printable(table.concat(tables.map(words, text.shell_quote), " "))
end

--- The libraries that may be loaded: those of --blas, and that of the site.
---@param winners Winner[]
---@param args table
---@return string[]
function consent.given_libraries(winners, args)
  local recorded = consent.site(winners)
  local word = args.site or recorded and not files.is_lua_path(recorded) and recorded
  local library = word and sites.load(word).blas
  return tables.join(args.blas, { library and sites.expand(library) or nil })
end

---@param tuned Tuned
---@param args table
local function refuse_unused(tuned, args)
  local rows = tables.field(tables.field(tuned.winners, "rows"), 1)
  local has_binary = tables.find(tuned.winners, function(winner)
    return winner.record.group == "hpl" and not winner.record.rows[1].config.update
  end)
  if args.hpl and not has_binary then
    failure.usage("--hpl: none of these winners was tuned for a binary of yours")
  elseif args.board and not tables.field(rows, "board")[1] then
    failure.usage("--board: none of these winners is an FPGA design")
  end
  for _, path in ipairs(args.bitstream) do
    if not consent.namesake(tables.field(rows, "bitstream"), path) then
      failure.usage("--bitstream: none of these winners has one named %s", files.basename(path))
    end
  end
end

--- Refuses, with the command to give, unless all that the winners run has been named.
---@param tuned Tuned
---@param args table
function consent.require(tuned, args)
  refuse_unused(tuned, args)
  local needs, site = {}, consent.site(tuned.winners)
  for _, winner in ipairs(tuned.winners) do
    if site and site == winner.origin.site and files.is_lua_path(site) and not args.site then
      table.insert(needs, { option = "site", path = as_typed(winner, site) })
    end
    needs =
      tables.join(needs, winner.rows[1].basis == "measured" and unnamed(tuned, winner, args) or {})
  end
  if needs[1] then
    local format = "the tune in %s ran files that are not Flopsmith's own, and reproduce runs "
      .. "only those that you name. If you trust them, give this, with today's paths:\n  %s"
    failure.usage(
      format,
      args.folder,
      command_with(tuned, args, tables.distinct(needs, tables.describe))
    )
  end
end

return consent
