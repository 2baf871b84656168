-- FPGA boards: the shipped ones by name, and a user's own by path.
local failure = require("support.failure")
local files = require("support.files")
local host = require("host")
local read_board = require("search.backends.fpga.board_file")
local tables = require("support.tables")
local text = require("support.text")

local boards = {}

--- In the board's units: ALMs and M20K blocks on Intel, LUTs and BRAM36 blocks on Xilinx.
---@class Amounts
---@field logic number
---@field ram_blocks number
---@field dsp number
---@field registers? number

--- The figures are those of one bank.
---@class Banks
---@field count integer
---@field gbs number peak, in GB/s
---@field bytes integer
---@field efficiency number the share of the peak that bursts reach
---@field updates number random read-modify-writes a second
---@field ports? integer how many kernel ports v++ connects to all these banks together
---@field slrs? integer[] the SLR of each bank, from 0

---@class BoardChannels
---@field count integer pairs of an input and an output
---@field bytes integer that one moves in a cycle of its own clock
---@field mhz number
---@field latency_ns number
---@field target string the board package that has them
---@field shell Amounts of that package
---@field occupied Amounts

---@class Board
---@field name string
---@field title string
---@field vendor "intel"|"xilinx"
---@field backend string
---@field fpga? string
---@field target string aoc's board or v++'s platform
---@field fmax number MHz, where none is stated
---@field logic integer
---@field registers? integer
---@field ram_blocks integer
---@field dsp integer
---@field logic_unit string
---@field ram_unit string
---@field ram_block_bytes integer of data
---@field slrs Amounts[] one where the FPGA is one die
---@field shell Amounts what kernels cannot have
---@field occupied Amounts the part of that which a final report counts
---@field caps Amounts the share of each SLR that can be routed, with the shell
---@field banks table<"ddr"|"hbm", Banks>
---@field bank_types string[] those that it has
---@field host {gbs: number, latency_us: number} from card to card, by PCIe and MPI
---@field channels? BoardChannels

--- Those that are modelled and capped.
boards.RESOURCES = { "logic", "ram_blocks", "dsp" }

local FOLDER = host.share_dir .. "/templates/boards/"

--- Of the shipped boards.
---@return string[]
function boards.names()
  return files.lua_names(FOLDER)
end

--- An unknown name or a bad file is a usage failure.
---@param word string a shipped board's name, or a path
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

--- The board package that a design is built on: another one, where it uses external channels.
---@param board Board
---@param config Config
---@return {target: string, shell: Amounts, occupied: Amounts}
function boards.package(board, config)
  return config.link == "channels" and board.channels or board --[[@as any]]
end

return boards
