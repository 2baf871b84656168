-- Whether a design fits its board: compute units go whole into SLRs, each filled up to its caps.
local boards = require("search.fpga.boards")
local tables = require("support.tables")
local text = require("support.text")

local fit = {}

--- What a design's model says that it needs of one card.
---@class Needs
---@field units Amounts[] one for each compute unit, without the shell
---@field banks integer
---@field memory_bytes number
---@field bank_bytes? number in the fullest bank, where they are not filled evenly

---@class Fit
---@field placement integer[] the SLR of each unit, from 0
---@field used Amounts by all units
---@field fullness table<string, number> by resource: the share of its limit in the fullest SLR
---@field excesses string[] none, if it fits

local RESOURCES = boards.RESOURCES

--- What kernels may use of each SLR. The shell is taken to be spread evenly.
---@param board Board
---@param config Config
---@return Amounts[]
local function limits_of(board, config)
  local package, dies = boards.package(board, config), #board.slrs
  return tables.map(board.slrs, function(slr)
    local limit = {}
    for _, name in ipairs(RESOURCES) do
      local routable = board.caps[name] * slr[name] - package.occupied[name] / dies
      limit[name] = math.max(math.floor(math.min(routable, slr[name] - package.shell[name] / dies)), 0)
    end
    return limit
  end)
end

---@return Amounts
local function nothing()
  return { logic = 0, ram_blocks = 0, dsp = 0 }
end

local NOTHING = nothing()

--- The share of its limits that an SLR would reach with one more unit.
---@param load Amounts
---@param unit Amounts
---@param limit Amounts
---@return number
local function share(load, unit, limit)
  local most = 0
  for _, name in ipairs(RESOURCES) do
    most = math.max(most, (load[name] + unit[name]) / math.max(limit[name], 0.5))
  end
  return most
end

--- The largest unit first, each at its home if there is room, else in the emptiest SLR.
---@param units Amounts[]
---@param limits Amounts[]
---@param homes table<integer, integer> by unit, an SLR from 0
---@return integer[] placement
---@return Amounts[] loads
---@return boolean fits
local function place(units, limits, homes)
  local loads, placement, fits = tables.map(limits, nothing), {}, true
  local order = tables.ranked(tables.range(1, #units), function(index)
    return share(NOTHING, units[index], limits[1])
  end)
  for _, index in ipairs(order) do
    local unit, chosen, least = units[index], 1, math.huge
    for slr, limit in ipairs(limits) do
      local reached = share(loads[slr], unit, limit)
      reached = homes[index] == slr - 1 and reached <= 1 and 0 or reached
      if reached < least then
        chosen, least = slr, reached
      end
    end
    for _, name in ipairs(RESOURCES) do
      loads[chosen][name] = loads[chosen][name] + unit[name]
    end
    placement[index], fits = chosen - 1, fits and least <= 1
  end
  return placement, loads, fits
end

--- As messages and tables call a resource.
---@param board Board
---@param name string
---@return string
function fit.label(board, name)
  return ({ logic = board.logic_unit, ram_blocks = board.ram_unit, dsp = "DSP" })[name] or name
end

---@param judged Fit
---@param board Board
---@param loads Amounts[]
---@param limits Amounts[]
local function judge_fabric(judged, board, loads, limits)
  for _, name in ipairs(RESOURCES) do
    local worst, most = 1, 0
    for slr, load in ipairs(loads) do
      judged.used[name] = judged.used[name] + load[name]
      local reached = load[name] / math.max(limits[slr][name], 0.5)
      if reached > most then
        worst, most = slr, reached
      end
    end
    judged.fullness[name] = most
    if most > 1 then
      local needed, limit = math.ceil(loads[worst][name]), limits[worst][name]
      judged.excesses[#judged.excesses + 1] = (
        "%s is over by %.0f %s: the kernels need %.0f%s, where %d can be routed beside the shell"
      ):format(
        name,
        needed - limit,
        fit.label(board, name),
        needed,
        #loads > 1 and " in SLR" .. worst - 1 or "",
        limit
      )
    end
  end
end

---@param judged Fit
---@param kind string
---@param banks Banks
---@param needs Needs
local function judge_memory(judged, kind, banks, needs)
  local bytes = needs.bank_bytes or needs.memory_bytes / math.max(needs.banks, 1)
  judged.fullness.banks, judged.fullness.memory = needs.banks / banks.count, bytes / banks.bytes
  if needs.banks > banks.count then
    local format = "banks is over by %d: it needs %d %s banks, and the board has %d"
    table.insert(judged.excesses, 1, format:format(needs.banks - banks.count, needs.banks, kind:upper(), banks.count))
  end
  if bytes > banks.bytes then
    local format = "memory is over by %s: it needs %s in one %s bank, which holds %s; lower n"
    judged.excesses[#judged.excesses + 1] = format:format(
      text.bytes(bytes - banks.bytes),
      text.bytes(bytes),
      kind:upper(),
      text.bytes(banks.bytes)
    )
  end
end

--- The type of the banks that a design uses.
---@param board Board
---@param config Config
---@return string
function fit.bank_type(board, config)
  return config.bank_type or board.bank_types[1]
end

---@param board Board
---@param config Config
---@param needs Needs
---@param homes? table<integer, integer> by unit, the SLR of its bank: kept to, where all then fit
---@return Fit
function fit.judge(board, config, needs, homes)
  local limits, kind = limits_of(board, config), fit.bank_type(board, config)
  local placement, loads, fits = place(needs.units, limits, homes or {})
  if homes and not fits then
    placement, loads = place(needs.units, limits, {})
  end
  local judged = { placement = placement, used = nothing(), fullness = {}, excesses = {} }
  judge_fabric(judged, board, loads, limits)
  judge_memory(judged, kind, board.banks[kind], needs)
  return judged
end

return fit
