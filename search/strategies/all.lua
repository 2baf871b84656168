-- The strategies by name, behind one interface.
local Ledger = require("search.strategies.ledger")
local failure = require("support.failure")
local tables = require("support.tables")
local text = require("support.text")

---@class Strategy
---@field claim fun(config: Config): boolean the caller takes it itself; false if it was taken
---@field propose fun(): Config?, boolean? a valid one that is not taken; nil when the space is used
--- up, or nil and true when what may be left of it is too hard to find
---@field observe fun(config: Config, merit: number?) above 0, higher is better; nil for a failure

---@class StrategyOptions
---@field seed? integer
---@field evaluations? number an estimate of the trials in all
---@field guessed? boolean the first claims are good guesses

--- What a strategy's file makes. It reads results from the ledger, and returns a free
--- configuration, or nil to have a random one. Several may be out before their results arrive.
---@alias Proposer fun(): Config?

local strategies = {}

strategies.names = { "auto", "exhaustive", "random", "local", "annealing", "genetic", "model" }

---@param name string
---@param space Space
---@param options StrategyOptions
---@return Strategy
function strategies.new(name, space, options)
  if not tables.index(strategies.names, name) then
    failure.usage("%s", text.unknown("strategy", name, strategies.names))
  end
  local ledger = Ledger.new(space, options.seed or 1)
  local proposer = require("search.strategies." .. name)(ledger, options)
  return {
    claim = function(config)
      local is_new = ledger:free(config) ~= nil
      if is_new then
        ledger:take(config)
      end
      return is_new
    end,
    propose = function()
      local config = proposer() or ledger:draw()
      if not config then
        return nil, ledger.gave_up
      end
      ledger:take(config)
      return config
    end,
    observe = function(config, merit)
      ledger:record(config, merit)
    end,
  }
end

return strategies
