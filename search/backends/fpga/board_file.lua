-- Reads and checks the file of an FPGA board. A mistake is a usage failure that names its line.
local Source = require("support.source")
local fields = require("support.fields")
local tables = require("support.tables")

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

--- Ten times today's largest, or more: beyond it a unit is mistaken, or the search would be slow.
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
return function(path)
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
