-- What a file in search/benchmarks/fpga declares, and the parts that those files have in common.
local Space = require("search.engine.space")
local failure = require("support.failure")
local tables = require("support.tables")

local design = {}

---@class FpgaTarget
---@field board Board
---@field dialect "intel"|"xilinx"|"opencl"
---@field nodes integer FPGAs
---@field counting? boolean the kernels count their pipelined iterations and multiply-adds

---@class FpgaKernel
---@field role string what the template and the host program call it
---@field name string in the binary; on Intel its copies are NAME_0 on, on Xilinx NAME_1 on
---@field copies integer
---@field arguments string[] the names of its memory arguments, which come first
---@field banks fun(copy: integer): integer[] for each of those; copies count from 1, banks from 0

--- Of one timed run on all FPGAs, as a counting build reports it.
---@class FpgaWork
---@field iterations number of pipelined loops
---@field multiply_adds number a multiplication counts as one, with or without an addition
---@field busiest? number the most iterations of one unit

---@class FpgaResources
---@field units Amounts[] without the shell; one for each copy of each kernel, in their order
---@field banks integer of the configuration's type
---@field memory_bytes number of one card
---@field bank_bytes? number of the fullest bank, where they are not filled evenly

---@class FpgaRate
---@field value number in the design's unit, of all FPGAs together
---@field limit string what it is bound by
---@field upper_bound? boolean

---@class FpgaModel
---@field work fun(config: Config, target: FpgaTarget): FpgaWork
---@field resources fun(config: Config, target: FpgaTarget): FpgaResources
---@field rate fun(config: Config, target: FpgaTarget, fmax_mhz: number): FpgaRate

---@class FpgaDesign
---@field name string
---@field metric? string the configuration's type, unless given
---@field unit string
---@field departures string[] from HPC Challenge
---@field independent? boolean each FPGA has a problem of its own, and their rates add up
---@field parameters fun(target: FpgaTarget): Parameter[]
---@field constraints? table<string, fun(config: Config, target: FpgaTarget): boolean> of shape only
---@field rules? table<string, fun(config: Config): boolean> of HPC Challenge, which a winner keeps
---@field canonical? fun(config: Config): Config as for Space.new
---@field source fun(config: Config, target: FpgaTarget): string
---@field kernels fun(config: Config, target: FpgaTarget): FpgaKernel[]
---@field files? fun(config: Config, target: FpgaTarget): table<string, string> more, by name
---@field small fun(config: Config, target: FpgaTarget): Config the same source, and little work
---@field workload fun(config: Config, target: FpgaTarget): Workload `ranks` may lack their CPUs
---@field model FpgaModel
---@field trust? fun(config: Config): number a factor on the rate, by which alone designs are ranked
---@field operation_bytes? fun(config: Config): number where GFLOP/s are also stated as GB/s

--- The parameters that state the problem, and are not searched.
design.PROBLEM = { "type", "batch", "n" }

design.ELEMENT_BYTES = { float = 4, double = 8 }

--- Each has a queue.
local MOST_REPLICATIONS = 128

--- The departure of every design that has the parameter `type`.
design.FLOAT_BY_DEFAULT =
  "the precision is that of `type`, float by default; HPC Challenge's is double"

--- The configurations that the pins leave. Raises where there are none.
---@param own FpgaDesign
---@param target FpgaTarget
---@param pins Pins
---@return Space
function design.space(own, target, pins)
  local board = target.board
  for _, word in ipairs(pins.bank_type or {}) do
    if tables.index({ "ddr", "hbm" }, word:lower()) and not board.banks[word:lower()] then
      local format = "the %s has no %s banks; use bank_type=%s"
      failure.usage(format, board.name, word:upper(), board.bank_types[1])
    end
  end
  return Space.new(tables.merge(own, { parameters = own.parameters(target) }), target, pins)
end

--- The same, of those that may win. A bitstream that breaks a rule can still be run.
---@param own FpgaDesign
---@param target FpgaTarget
---@param pins Pins
---@return Space
function design.contenders(own, target, pins)
  local constraints = tables.merge(own.constraints or {}, own.rules or {})
  return design.space(tables.merge(own, { constraints = constraints }), target, pins)
end

--- A remark for each rule that it breaks.
---@param own FpgaDesign
---@param config Config
---@return string[]
function design.broken_rules(own, config)
  return tables.map(tables.keys(own.rules or {}), function(rule)
    return not own.rules[rule](config) and "it breaks the rule that " .. rule or nil
  end)
end

--- The defaults, changed by the pins. Raises where the design does not allow those.
---@param own FpgaDesign
---@param target FpgaTarget
---@param pins Pins
---@return Config
function design.config(own, target, pins)
  return design.space(own, target, pins):nearest({}) --[[@as Config]]
end

--- Nil where the design has none of that name.
---@param own FpgaDesign
---@param target FpgaTarget
---@param name string
---@return Parameter?
function design.parameter(own, target, name)
  return tables.find(own.parameters(target), function(parameter)
    return parameter[1] == name
  end)
end

--- A kernel's name spells the parameters that its source depends on, such as
--- gemm_float_b512_r8_w16. So a binary of another configuration lacks it, and cannot be timed.
---@param role string
---@param config Config
---@param parameters string[] with different initials
---@return string
function design.kernel_name(role, config, parameters)
  local words = tables.map(parameters, function(name)
    local value = config[name]
    return type(value) == "number" and name:sub(1, 1) .. value or value
  end)
  return table.concat(tables.join({ role }, words), "_")
end

---@return Parameter
function design.type_parameter()
  return { "type", { "float" }, also = { "double" }, doc = "element type" }
end

---@param target FpgaTarget
---@return Parameter
function design.bank_type_parameter(target)
  return { "bank_type", target.board.bank_types, doc = "the card's memory that holds the data" }
end

--- The number of banks of the board's most numerous type.
---@param target FpgaTarget
---@return integer
function design.most_banks(target)
  local most = 1
  for _, banks in pairs(target.board.banks) do
    most = math.max(most, banks.count)
  end
  return most
end

--- The banks of one copy of a kernel with several streams. Each stream has an HBM channel to
--- itself; DDR banks are few, so they are shared in turn.
---@param config Config
---@param target FpgaTarget
---@param banks integer[] as if there were enough
---@return integer[]
function design.wrapped_banks(config, target, banks)
  return tables.map(banks, function(bank)
    return config.bank_type == "ddr" and bank % target.board.banks.ddr.count or bank
  end)
end

---@param most integer that are searched
---@return Parameter
function design.replications_parameter(most)
  return {
    "replications",
    tables.range(1, math.min(most, MOST_REPLICATIONS)),
    range = { 1, MOST_REPLICATIONS },
    doc = "copies of the kernel, each with its share of the data",
  }
end

return design
