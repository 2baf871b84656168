-- FPGA boards: the shipped ones by name, and a user's own by path. A mistake in a board's file is a
-- usage failure that names its line.
local Source = require("support.userfile.source")
local failure = require("support.failure")
local fields = require("support.userfile.fields")
local files = require("support.files")
local host = require("host")
local tables = require("support.tables")
local text = require("support.text")

local boards = {}

--- Fabric in the board's units: ALMs and M20K blocks on Intel, LUTs and BRAM36 blocks on Xilinx.
---@class Amounts
---@field logic number
---@field ram_blocks number
---@field dsp number
---@field registers? number

--- The figures are those of one bank.
---@class Banks
---@field count integer
---@field gbs number The peak, in GB/s.
---@field bytes integer
---@field efficiency number The share of the peak that bursts reach.
---@field updates number Random read-modify-writes a second.
---@field ports? integer How many kernel ports v++ connects to all these banks together.
---@field slrs? integer[] The SLR of each bank, from 0.

---@class BoardChannels
---@field count integer Pairs of an input and an output.
---@field bytes integer What one channel moves in a cycle of its own clock.
---@field mhz number
---@field latency_ns number
---@field target string The board package that has them.
---@field shell Amounts Of that package.
---@field occupied Amounts

---@class Board
---@field name string
---@field title string
---@field vendor "intel"|"xilinx"
---@field backend string
---@field fpga? string
---@field target string The name for aoc's -board or v++'s --platform.
---@field fmax number The default clock, in MHz.
---@field logic integer
---@field registers? integer
---@field ram_blocks integer
---@field dsp integer
---@field logic_unit string
---@field ram_unit string
---@field ram_block_bytes integer Without parity bits.
---@field slrs Amounts[] The dies, which Xilinx calls super logic regions. There may be just one.
---@field shell Amounts What is reserved, so that kernels cannot have it.
---@field occupied Amounts The part of the shell that a final report counts.
---@field caps Amounts The share of each SLR that can be routed, the shell included.
---@field banks table<"ddr"|"hbm", Banks>
---@field bank_types string[] The keys of `banks`.
---@field host {gbs: number, latency_us: number} The way from card to card by PCIe and MPI.
---@field channels? BoardChannels

--- The resources that are modelled and capped.
boards.RESOURCES = { "logic", "ram_blocks", "dsp" }

local FOLDER = host.share_dir .. "/templates/boards/"

local VENDORS = {
  intel = { logic_unit = "ALM", ram_unit = "M20K", ram_block_bytes = 2048 },
  xilinx = { logic_unit = "LUT", ram_unit = "BRAM36", ram_block_bytes = 4096 },
}

local BOARD = {
  name = "text!",
  title = "text",
  vendor = "text!",
  fpga = "text",
  target = "text!",
  fmax = "positive!",
  logic = "count!",
  registers = "count",
  ram_blocks = "count!",
  dsp = "count!",
  slrs = "list",
  shell = "table!",
  occupied = "table",
  caps = "table!",
  banks = "table!",
  host = "table!",
  channels = "table",
}
local AMOUNTS = { logic = "whole!", registers = "whole", ram_blocks = "whole!", dsp = "whole!" }
local CAPS = { logic = "positive!", ram_blocks = "positive!", dsp = "positive!" }
local HOST = { gbs = "positive!", latency_us = "positive!" }
local BANKS = {
  count = "count!",
  gbs = "positive!",
  bytes = "count!",
  efficiency = "positive!",
  updates = "positive!",
  ports = "count",
  slrs = "list",
}
local CHANNELS = {
  count = "count!",
  bytes = "count!",
  mhz = "positive!",
  latency_ns = "positive!",
  target = "text",
  shell = "table",
  occupied = "table",
}

--- Each limit is at least ten times today's largest. Beyond it a unit was mistaken, and the search
--- would be slow.
local GREATEST = {
  fmax = 2000,
  logic = 100000000,
  ram_blocks = 1000000,
  dsp = 1000000,
  count = 256,
  gbs = 10000,
  bytes = 1 << 44,
  efficiency = 1,
}

--- A checked copy of a table of the file, in which whole numbers are integers.
---@param source Source
---@param trail Trail
---@param record table
---@param schema Schema
---@param greatest? table<string, number>
---@return table
local function checked(source, trail, record, schema, greatest)
  local owner, copy = trail[1] and table.concat(trail, ".") or "the board", {}
  fields.check(source, trail, owner, record, schema)
  for _, name in ipairs(tables.keys(record)) do
    local value, most = record[name], (greatest or GREATEST)[name]
    local place = tables.join(trail, { name })
    if most and value > most then
      source:refuse(place, "%s of %s must be at most %s, not %s", name, owner, most, value)
    elseif type(value) == "string" and (value == "" or value:find("%c")) then
      source:refuse(place, "%s of %s must be one line of text", name, owner)
    end
    copy[name] = type(value) == "number" and math.tointeger(value) or value
  end
  return copy
end

--- Gives the board, or its package with channels, the shell's amounts.
---@param source Source
---@param trail Trail
---@param package table
---@param board Board
local function read_shell(source, trail, package, board)
  local shell = package.shell or board.shell
  local occupied = package.occupied or package.shell or board.occupied
  package.shell = checked(source, tables.join(trail, { "shell" }), shell, AMOUNTS, board)
  package.occupied =
    checked(source, tables.join(trail, { "occupied" }), occupied, AMOUNTS, package.shell)
end

---@param source Source
---@param board Board
---@return Amounts[]
local function read_slrs(source, board)
  if not board.slrs then
    return { { logic = board.logic, ram_blocks = board.ram_blocks, dsp = board.dsp } }
  elseif board.vendor ~= "xilinx" then
    source:refuse({ "slrs" }, "slrs is for Xilinx boards; aoc places kernels on one die")
  end
  local listed = fields.expect_each(source, { "slrs" }, "slrs", board.slrs, "table")
  local slrs = tables.map(listed, function(slr)
    return checked(source, { "slrs" }, slr, AMOUNTS)
  end)
  for _, name in ipairs(tables.keys(CAPS)) do
    local sum = 0
    for _, slr in ipairs(slrs) do
      sum = sum + slr[name]
    end
    if sum ~= board[name] then
      local format = "the SLRs have %s = %d in all, but the board %d"
      source:refuse({ "slrs" }, format, name, sum, board[name])
    end
  end
  return slrs
end

---@param source Source
---@param board Board
---@return table<string, Banks>
local function read_banks(source, board)
  local kinds = checked(source, { "banks" }, board.banks, { ddr = "table", hbm = "table" })
  for _, kind in ipairs(tables.keys(kinds)) do
    local banks = checked(source, { "banks", kind }, kinds[kind], BANKS)
    local slrs = tables.map(banks.slrs or {}, function(slr)
      return tables.index(tables.range(0, #board.slrs - 1), slr) and math.tointeger(slr)
    end)
    if banks.slrs and (#slrs ~= banks.count or #banks.slrs ~= banks.count) then
      local format = "slrs of banks.%s must give each of the %d banks an SLR from 0 to %d"
      source:refuse({ "banks", kind, "slrs" }, format, kind, banks.count, #board.slrs - 1)
    end
    kinds[kind] = tables.merge(banks, { slrs = banks.slrs and slrs })
  end
  return next(kinds) and kinds or source:refuse({ "banks" }, "banks needs ddr, hbm or both")
end

---@param path string
---@return Board
local function read_board(path)
  local source = Source.open(path, "board")
  local board = checked(source, {}, source.declared, BOARD)
  local vendor =
    fields.choose(source, { "vendor" }, "vendor", board.vendor:lower(), tables.keys(VENDORS))
  board = tables.merge({ title = board.name }, board, VENDORS[vendor])
  board.vendor, board.backend = vendor, vendor .. "-fpga"
  read_shell(source, {}, board, board)
  board.slrs = read_slrs(source, board)
  board.caps = checked(source, { "caps" }, board.caps, CAPS, { logic = 1, ram_blocks = 1, dsp = 1 })
  board.host = checked(source, { "host" }, board.host, HOST)
  board.banks = read_banks(source, board)
  board.bank_types = tables.keys(board.banks)
  if board.channels and vendor ~= "intel" then
    source:refuse({ "channels" }, "external channels are for Intel boards")
  elseif board.channels then
    local channels = checked(source, { "channels" }, board.channels, CHANNELS)
    board.channels = tables.merge({ target = board.target }, channels)
    read_shell(source, { "channels" }, board.channels, board)
  end
  return board
end

--- The names of the shipped boards.
---@return string[]
function boards.names()
  return files.lua_names(FOLDER)
end

--- An unknown name or a bad file is a usage failure.
---@param word string A shipped board's name, or a path.
---@return Board
function boards.load(word)
  if files.is_lua_path(word) then
    return read_board(word)
  elseif not tables.index(boards.names(), word:lower()) then
    local unknown = text.unknown("board", word, boards.names())
    failure.usage("%s; your own board is named by the path of its .lua file", unknown)
  end
  return read_board(FOLDER .. word:lower() .. ".lua")
end

--- The board package that a design is built on. External channels may need one of their own.
---@param board Board
---@param config Config
---@return {target: string, shell: Amounts, occupied: Amounts}
function boards.package(board, config)
  return config.link == "channels" and board.channels or board --[[@as any]]
end

--- What a resource is counted in, such as "ALM". Any other name is returned as it is.
---@param units {logic_unit: string?, ram_unit: string?} A board, or a report's resources.
---@param name string
---@return string
function boards.label(units, name)
  return ({ logic = units.logic_unit, ram_blocks = units.ram_unit, dsp = "DSP" })[name] or name
end

return boards
